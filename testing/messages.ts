// What passes between a test's process and its cluster's supervisor.
import type { ClusterOptions } from './types.ts';

export interface Started {
  readonly directory: string;
  readonly brokers: string[];
  readonly notes: string[];
  /** Where Users log in. */
  readonly loginBrokers: string[];
  readonly users: { readonly username: string; readonly password: string; readonly folder: string }[];
}

export type Request =
  | { readonly action: 'start'; readonly options: ClusterOptions }
  | { readonly action: 'stopBroker' | 'killBroker' | 'startBroker'; readonly id: number };

export interface Call {
  readonly serial: number;
  readonly request: Request;
}

export interface Answer {
  readonly serial: number;
  readonly result?: Started;
  readonly error?: string;
}
