// The one list of a Cluster's listeners for clients, whichever fields of its spec they come from.
import { DEFAULT_PORTS } from '../broker/settings/broker-config.ts';
import type { Protocol } from '../broker/settings/security-settings.ts';
import type { ClusterSpec, ClusterStatus } from './cluster.ts';
import type { DeclaredListener, Expose } from './cluster-listeners.ts';
import type { Authentication } from './cluster-security.ts';

/** The listener that `spec.authentication` describes. Every Cluster has it. */
export const CLIENT_LISTENER = 'client';
/** The listener that `spec.external` describes. */
export const EXTERNAL_LISTENER = 'external';
export const EXTERNAL_PORT = 9094;
/** Unless `expose.port` says otherwise. */
export const GATEWAY_PORT = 443;

const USES_SASL: Readonly<Record<Authentication, boolean>> = { None: false, Scram: true, Certificate: false };

export type ListenerFields = Pick<ClusterSpec, 'tls' | 'authentication' | 'external' | 'listeners'>;

export interface Listener {
  /** In lower case. Brokers know it in upper case. */
  readonly name: string;
  /** The part of the resource that has its `authentication`, such as `spec.external`. */
  readonly field: string;
  readonly port: number;
  readonly authentication: Authentication;
  readonly protocol: Protocol;
  /** Of its certificate, unless the operator issues that. */
  readonly secretName: string | undefined;
  /** Undefined if it serves only inside Kubernetes. */
  readonly expose: Expose | undefined;
}

export interface LoginListener extends Listener {
  readonly authentication: Exclude<Authentication, 'None'>;
}

export interface ExposedListener extends Listener {
  readonly expose: Expose;
}

/** The client listener comes first. */
export function listenersOf(spec: ListenerFields): Listener[] {
  const { tls, authentication = 'None', external } = spec;
  const listeners: Listener[] = [
    {
      name: CLIENT_LISTENER,
      field: 'spec',
      port: DEFAULT_PORTS.CLIENT,
      ...security(authentication, tls !== undefined, tls?.secretName),
      expose: undefined,
    },
  ];
  if (external !== undefined) {
    listeners.push({
      name: EXTERNAL_LISTENER,
      field: 'spec.external',
      port: EXTERNAL_PORT,
      ...security(external.authentication, tls !== undefined, tls?.externalSecretName ?? tls?.secretName),
      expose: external,
    });
  }
  for (const [at, declared] of (spec.listeners ?? []).entries()) {
    listeners.push({
      name: declared.name,
      field: `spec.listeners[${at}]`,
      port: declared.port,
      ...security(declared.authentication, declaresTls(declared, spec), declared.tls?.secretName),
      expose: declared.expose,
    });
  }
  return listeners;
}

/** Whether the Cluster has an authority. */
export function usesTls(spec: ListenerFields): boolean {
  return listenersOf(spec).some(speaksTls);
}

export function declaresTls({ tls }: DeclaredListener, spec: ListenerFields): boolean {
  return tls === undefined ? spec.tls !== undefined : (tls.enabled ?? true);
}

/** Whether it is an entry of `spec.listeners`. */
export function isDeclared({ field }: Listener): boolean {
  return field.startsWith('spec.listeners');
}

export function isExposed(listener: Listener): listener is ExposedListener {
  return listener.expose !== undefined;
}

/** The `bootstrap.servers` of a listener's clients. A Cluster that is paused or invalid may have no list yet. */
export function bootstrapOf(status: ClusterStatus | undefined, name: string): string | undefined {
  if (name === CLIENT_LISTENER) return status?.bootstrap;
  if (name === EXTERNAL_LISTENER && status?.listeners === undefined) {
    return status?.externalBootstrapServers ?? status?.externalBootstrap;
  }
  return listenerNamed(status?.listeners ?? [], name)?.bootstrap;
}

/** In any case of letters, since a User says `Client`. */
export function listenerNamed<Named extends { readonly name: string }>(
  listeners: readonly Named[],
  name: string,
): Named | undefined {
  return listeners.find((each) => each.name === name.toLowerCase());
}

export function hasLogin(listener: Listener): listener is LoginListener {
  return listener.authentication !== 'None';
}

export function speaksTls({ protocol }: Pick<Listener, 'protocol'>): boolean {
  return protocol.endsWith('SSL');
}

function security(
  authentication: Authentication,
  isTls: boolean,
  secretName: string | undefined,
): Pick<Listener, 'authentication' | 'protocol' | 'secretName'> {
  const transport = isTls ? 'SSL' : 'PLAINTEXT';
  return {
    authentication,
    protocol: USES_SASL[authentication] ? `SASL_${transport}` : transport,
    secretName: isTls ? secretName : undefined,
  };
}
