import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { readableFormat, refuseNewerJson } from '../../protocol/formats.ts';
import { type Bodies, formatOf, type Kind, type ObjectStore, type Versioned } from '../object-store.ts';

const OBJECT_NAME = /^[a-z0-9][a-z0-9.-]{0,229}$/;
const OBJECT_FILE = /^(lease|state)\..+\.json$/;
const STATE_FILE = /^state\.(.+)\.json$/;

/** Keeps each object in a file. Only one process may use a directory at a time, which its owner ensures by a lock. */
export class FileStore implements ObjectStore {
  readonly #directory: string;
  /** The last operation on each file. Each waits for the one before, which makes compare-and-swap atomic. */
  readonly #queues = new Map<string, Promise<unknown>>();

  private constructor(directory: string) {
    this.#directory = directory;
  }

  /** Rejects if a later release wrote any of its files. */
  static async open(directory: string): Promise<FileStore> {
    await mkdir(directory, { recursive: true });
    // The last process may have died between a rename and its sync, and nothing may be read that could yet be lost.
    await Promise.all([syncDirectory(directory), syncDirectory(dirname(directory))]);
    for (const file of (await readdir(directory)).filter((name) => OBJECT_FILE.test(name))) {
      refuseNewerJson(join(directory, file), await readFile(join(directory, file), 'utf8'));
    }
    return new FileStore(directory);
  }

  read<K extends Kind>(kind: K, name: string): Promise<Versioned<Bodies[K]> | undefined> {
    return this.#inTurn(kind, name, (path) => load(kind, path));
  }

  write<K extends Kind>(
    kind: K,
    name: string,
    body: Bodies[K],
    previous: Versioned<Bodies[K]> | undefined,
  ): Promise<Versioned<Bodies[K]> | 'conflict'> {
    return this.#inTurn(kind, name, async (path) => {
      if ((await load(kind, path))?.version !== previous?.version) return 'conflict';
      const written = { version: randomUUID(), body };
      // A power cut ends the Lease's holder too, so its renewals need not wait for a disk that logs keep busy.
      await replaceFile(path, JSON.stringify({ format: formatOf(body), ...written }), kind === 'state');
      return written;
    });
  }

  removeState(name: string): Promise<void> {
    return this.#inTurn('state', name, (path) => rm(path, { force: true }));
  }

  async listStates(): Promise<string[]> {
    return (await readdir(this.#directory)).flatMap((file) => STATE_FILE.exec(file)?.[1] ?? []);
  }

  async #inTurn<Result>(kind: Kind, name: string, operation: (path: string) => Promise<Result>): Promise<Result> {
    if (!OBJECT_NAME.test(name)) throw new Error(`${JSON.stringify(name)} is not a valid object name`);
    const path = join(this.#directory, `${kind}.${name}.json`);
    const run = (): Promise<Result> => operation(path);
    const result = (this.#queues.get(path) ?? Promise.resolve()).then(run, run);
    this.#queues.set(path, result);
    try {
      return await result;
    } finally {
      if (this.#queues.get(path) === result) this.#queues.delete(path);
    }
  }
}

async function load<K extends Kind>(kind: K, path: string): Promise<Versioned<Bodies[K]> | undefined> {
  let stored: { format?: unknown; version?: unknown; body?: Bodies[K] } | null;
  try {
    const text = await readFile(path, 'utf8');
    refuseNewerJson(path, text);
    stored = JSON.parse(text);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    if (!(error instanceof SyntaxError)) throw error;
    if (kind === 'lease') return undefined;
    throw new Error(`${path} is damaged. Remove it, and the brokers rebuild it from their copies.`);
  }
  readableFormat(path, stored?.format);
  if (typeof stored?.version !== 'string' || stored.body === undefined) {
    throw new Error(`${path} lacks its version or its body: it is damaged`);
  }
  return { version: stored.version, body: stored.body };
}

/** Readers see the old content or the new, never a part. */
export async function replaceFile(path: string, content: string, durable: boolean): Promise<void> {
  const draft = `${path}.tmp`;
  const file = await open(draft, 'w', 0o600);
  try {
    await file.writeFile(content);
    if (durable) await file.sync();
  } finally {
    await file.close();
  }
  await rename(draft, path);
  if (durable) await syncDirectory(dirname(path));
}

async function syncDirectory(path: string): Promise<void> {
  const directory = await open(path, 'r');
  try {
    await directory.sync();
  } finally {
    await directory.close();
  }
}
