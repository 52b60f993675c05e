// The keyring is the Secret that brokers mount. The Secrets that users see and edit only say what is wanted.
//
// It holds each value twice: under its file's name, which says how a rotation stands, and under a name with a hash of
// the value, which is what Pods mount. So a Pod's spec fixes its values, however late its kubelet hears of a change and
// whenever its container restarts, and a change of values is a change of spec, which an ordinary roll brings about.
// The hash is keyed by the seed, which only the keyring holds, so whoever reads a Pod cannot try guesses against it.
import { createHmac, scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import type { V1KeyToPath, V1PodSpec, V1Volume } from '@kubernetes/client-node';
import { names } from '../../../kube/names.ts';
import type { Files } from '../../../kube/secret.ts';

/** By the name of the file that a broker reads. */
export type Values = Readonly<Record<'secret' | 'token', string>>;

export interface Keyring {
  /** It lasts as long as the keyring. Brokers derive from it what must outlast a rotation. */
  readonly seed: string;
  /** What every broker accepts. */
  readonly current: Values;
  /** What brokers are being given beside that. */
  readonly next: Partial<Values>;
}

const VOLUME = 'secrets';
const SEED_FILE = 'secret.seed';

/** The same values give the same keyring, so one that is lost before any rotation is made again with no restart. */
export async function newKeyring(cluster: string, current: Values): Promise<Keyring> {
  const seed = await promisify<string, string, number, Buffer>(scrypt)(
    JSON.stringify([current.secret, current.token]),
    `keyring of ${cluster}`,
    32,
  );
  return { seed: seed.toString('base64url'), current, next: {} };
}

/** Undefined if a value is missing. */
export function keyringIn(files: Files): Keyring | undefined {
  const { secret, token, [SEED_FILE]: seed } = files;
  if (!secret || !token || !seed) return undefined;
  return { seed, current: { secret, token }, next: { secret: files['secret.next'], token: files['token.next'] } };
}

function mounted({ seed, current, next }: Keyring): { key: string; path: string; value: string }[] {
  const files = { ...current, 'secret.next': next.secret, 'token.next': next.token, [SEED_FILE]: seed };
  return Object.entries(files).flatMap(([path, value]) =>
    value === undefined
      ? []
      : { key: `value-${createHmac('sha256', seed).update(value).digest('hex').slice(0, 16)}`, path, value },
  );
}

/** `former` are the Secret's present files, if Pods may still mount any of those. */
export function keyringFiles(keyring: Keyring, former: Files = {}): Files {
  const kept = Object.entries(former).filter(([key]) => key.startsWith('value-'));
  const entries = mounted(keyring).flatMap(({ key, path, value }) => [
    [key, value],
    [path, value],
  ]);
  return Object.fromEntries([...kept, ...entries]);
}

export function keyringItems(keyring: Keyring): V1KeyToPath[] {
  return mounted(keyring).map(({ key, path }) => ({ key, path }));
}

export function keyringVolume(cluster: string, items: V1KeyToPath[]): V1Volume {
  // Projected, as in release 0.1.0, so that its operator can apply its own volume over this one.
  return {
    name: VOLUME,
    projected: { defaultMode: 0o440, sources: [{ secret: { name: names.keyring(cluster), items } }] },
  };
}

/** The keys of the keyring that a Pod mounts. One that the operator of release 0.1.0 made mounts none. */
export function keysMountedBy(cluster: string, pod: V1PodSpec | undefined): string[] {
  const sources = pod?.volumes?.find(({ name }) => name === VOLUME)?.projected?.sources ?? [];
  const own = sources.find(({ secret }) => secret?.name === names.keyring(cluster));
  return own?.secret?.items?.map(({ key }) => key) ?? [];
}
