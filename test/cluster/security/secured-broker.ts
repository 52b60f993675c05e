// A lone broker from `dist/` that enforces ACLs, with a listener of each protocol.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AdminClient } from '../../../admin-api/client.ts';
import { createAuthority, issueCertificate, type KeyPair } from '../../../operator/certificates/issue.ts';
import { TIDEMARK } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { freePortRange } from '../../support/free-ports.ts';

const LISTENERS = ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL', 'ADMIN'] as const;

/** Whoever comes by the PLAINTEXT listener may do everything. */
export const ENFORCING = {
  'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  'super.users': 'User:ANONYMOUS',
  'offsets.topic.num.partitions': '1',
  'group.initial.rebalance.delay.ms': '0',
};

export function serverPair(authority: KeyPair, subject = 'CN=broker'): Promise<KeyPair> {
  return issueCertificate(authority, { subject, usage: 'server', hosts: ['127.0.0.1', 'localhost'] });
}

/** Lays the files out, and later replaces them, as the kubelet does those of a Secret. Gives the settings for them. */
export function mountSecret(folder: string, { cert, key }: KeyPair, ca: string) {
  mkdirSync(folder, { recursive: true });
  const version = mkdtempSync(join(folder, '..version'));
  for (const [name, text] of Object.entries({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca })) {
    writeFileSync(join(version, name), text);
    symlinkSync(join('..data', name), join(folder, 'next'));
    renameSync(join(folder, 'next'), join(folder, name));
  }
  symlinkSync(version, join(folder, 'next'));
  renameSync(join(folder, 'next'), join(folder, '..data'));
  return {
    'ssl.certificate.location': join(folder, 'tls.crt'),
    'ssl.key.location': join(folder, 'tls.key'),
    'ssl.ca.location': join(folder, 'ca.crt'),
  };
}

export const asArguments = (settings: object) =>
  Object.entries(settings).flatMap(([key, value]) => ['--set', `${key}=${value}`]);

export class SecuredBroker {
  readonly directory = mkdtempSync(join(tmpdir(), 'tidemark-secured-'));
  readonly secretFolder = join(this.directory, 'tls');
  readonly authority: KeyPair;
  readonly ports: Record<(typeof LISTENERS)[number], number>;
  output = '';
  #arguments: string[] = [];
  #child: ChildProcess | undefined;
  #access: AdminClient | undefined;

  private constructor(authority: KeyPair, firstPort: number) {
    this.authority = authority;
    this.ports = Object.fromEntries(LISTENERS.map((name, n) => [name, firstPort + n])) as SecuredBroker['ports'];
  }

  static async start(settings: object = {}): Promise<SecuredBroker> {
    const broker = new SecuredBroker(await createAuthority('test'), await freePortRange(LISTENERS.length));
    const listeners = Object.entries({ ...broker.ports, PEER: 0 }).map(([name, port]) => `${name}://127.0.0.1:${port}`);
    broker.#arguments = asArguments({
      ...ENFORCING,
      ...mountSecret(broker.secretFolder, await serverPair(broker.authority), broker.authority.cert),
      listeners: listeners.join(),
      'log.dirs': join(broker.directory, 'logs'),
      'listener.security.protocol.map': 'ADMIN:SSL',
      'listener.name.sasl_ssl.sasl.enabled.mechanisms': 'SCRAM-SHA-256,SCRAM-SHA-512,PLAIN',
      'ssl.client.auth': 'required',
      ...settings,
    });
    await broker.#up().catch((error) => broker.stop().then(() => Promise.reject(error)));
    return broker;
  }

  get token(): string {
    return readFileSync(join(this.directory, 'logs/admin.token'), 'utf8').trim();
  }

  get access(): AdminClient {
    const url = `https://127.0.0.1:${this.ports.ADMIN}`;
    this.#access ??= new AdminClient({ url, token: this.token, ca: this.authority.cert, servername: 'localhost' });
    return this.#access;
  }

  /** Changes with each commit. */
  get storedMetadata(): string {
    const folder = join(this.directory, 'logs/.store');
    const names = readdirSync(folder).filter((name) => !/lease/i.test(name));
    return names.map((name) => readFileSync(join(folder, name), 'utf8')).join('\n');
  }

  async restart(): Promise<void> {
    await this.#down();
    await this.#up();
  }

  async stop(): Promise<void> {
    await this.#down();
    rmSync(this.directory, { recursive: true, force: true });
  }

  async #up(): Promise<void> {
    const child = spawn(process.execPath, [TIDEMARK, 'broker', ...this.#arguments], {
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    this.#child = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on('data', (chunk) => {
        this.output += chunk;
      });
    }
    await eventually(
      async () => child.exitCode !== null || (await fetch(`http://127.0.0.1:${this.ports.ADMIN}/readyz`)).ok,
    );
    if (child.exitCode !== null) throw new Error(`the broker ended:\n${this.output}`);
  }

  async #down(): Promise<void> {
    this.#access?.close();
    this.#access = undefined;
    if (this.#child?.exitCode === null && this.#child.kill('SIGTERM')) await once(this.#child, 'exit');
  }
}
