import { join, resolve } from 'node:path';
import { parseBrokerConfig } from '../broker/settings/broker-config.ts';
import { parseAssignment } from '../broker/settings/properties.ts';
import type { ConfigValues } from '../broker/settings/setting.ts';

export const HOST = '127.0.0.1';

export interface DevOptions {
  readonly brokers: number;
  readonly port: number;
  readonly adminPort: number;
  readonly dataDir: string;
  readonly set?: readonly string[];
  readonly filename?: readonly string[];
  readonly restart: boolean;
}

export function tokenFileIn(directory: string): string {
  return join(directory, 'admin.token');
}

export function brokerConfigFile(directory: string, id: number): string {
  return join(directory, `broker-${id}`, 'broker.properties');
}

/** Where a local cluster keeps its files, and what each of its brokers is told. */
export class Layout {
  readonly directory: string;
  readonly secretFile: string;
  readonly tokenFile: string;
  readonly ids: readonly number[];
  readonly #options: DevOptions;
  readonly #given: ConfigValues;

  /** Throws if the options cannot work. */
  constructor(options: DevOptions) {
    const { brokers, port, adminPort } = options;
    this.directory = resolve(options.dataDir);
    this.secretFile = join(this.directory, 'cluster.secret');
    this.tokenFile = tokenFileIn(this.directory);
    this.ids = [...Array(brokers).keys()];
    this.#options = options;
    this.#given = Object.fromEntries((options.set ?? []).map((text) => parseAssignment(text, '--set')));

    if (Math.abs(port - adminPort) < brokers || Math.max(port, adminPort) + brokers > 65536) {
      throw new Error(`--port and --admin-port each need ${brokers} ports of their own, up to 65535`);
    }
    const taken = Object.keys(this.#given).find((key) => Object.hasOwn(this.#ownSettings(0, ''), key));
    if (taken !== undefined) throw new Error(`--set ${taken}: tidemark dev sets this itself`);
    const config = parseBrokerConfig(this.settings(0, `http://${HOST}`));
    if (!config.ok) throw new Error(config.message);
  }

  get bootstrap(): string {
    return this.ids.map((id) => `${HOST}:${this.#options.port + id}`).join(',');
  }

  folder(id: number): string {
    return join(this.directory, `broker-${id}`);
  }

  settings(id: number, storeUrl: string): ConfigValues {
    return { ...this.#ownSettings(id, storeUrl), ...this.#given };
  }

  #ownSettings(id: number, storeUrl: string): ConfigValues {
    const { brokers, port, adminPort } = this.#options;
    return {
      'node.id': String(id),
      'cluster.brokers': String(brokers),
      listeners: `CLIENT://${HOST}:${port + id},PEER://${HOST}:0,ADMIN://${HOST}:${adminPort + id}`,
      'log.dirs': join(this.folder(id), 'logs'),
      'pid.file': join(this.folder(id), 'pid'),
      'store.type': 'http',
      'store.url': storeUrl,
      'cluster.secret.file': this.secretFile,
      'admin.token.file': this.tokenFile,
    };
  }
}
