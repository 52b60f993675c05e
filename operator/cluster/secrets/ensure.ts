import type { V1ObjectMeta, V1Secret } from '@kubernetes/client-node';
import { newSecret, secretIn } from '../../../broker/process/secret-file.ts';
import { decodeText } from '../../../broker/process/text-file.ts';
import type { KubeApi } from '../../../kube/api.ts';
import { names, SECRETS } from '../../../kube/names.ts';
import type { Stored } from '../../../kube/objects.ts';
import { filesOf, writeSecret } from '../../../kube/secret.ts';
import type { Context } from '../../context.ts';
import { adoptSecret, ownershipOf } from '../../ownership/adoption.ts';
import { ensureKeeper } from '../../ownership/keeper.ts';
import { type Keeper, keptBy } from '../../ownership/kept.ts';
import { hashOf } from '../../runtime/drift.ts';
import { type Owner, ownedMetadata } from '../manifests.ts';
import { NameTaken } from '../name-taken.ts';
import { type Keyring, keyringFiles, keyringIn, newKeyring, type Values } from './keyring.ts';

/** A Secret holds what no broker would start with. */
export class UnusableSecret extends Error {}

export interface ClusterSecrets {
  readonly keeper: Keeper;
  readonly keyring: Keyring;
  readonly stored: Stored<V1Secret>;
  /** What the two Secrets that users may supply ask for, or why that cannot be used. */
  readonly wanted: Values | UnusableSecret;
  /** Only for the operator of release 0.1.0, which after a rollback rolls no Pod that lacks this mark. */
  readonly uidsHash: string;
}

/** Creates the Secrets that are missing and adopts those that have lost their owner. It changes no value. */
export async function ensureSecrets(context: Context, owner: Owner): Promise<ClusterSecrets> {
  const { api } = context;
  const keeper = await ensureKeeper(context, owner);
  // The cluster's secret goes with the Cluster, so that a new one lets in no user whose User was deleted meanwhile.
  const secret = await ensureSource(api, owner, SECRETS.cluster, undefined);
  const token = await ensureSource(api, owner, SECRETS.admin, keeper);
  const wanted = valuesIn(secret, token);
  const secrets = { keeper, wanted, uidsHash: hashOf([secret.metadata.uid, token.metadata.uid]) };

  const metadata = ownedMetadata(owner, names.keyring(owner.name));
  const stored = await readOwnSecret(api, owner, metadata);
  const keyring = keyringIn(filesOf(stored));
  if (stored !== undefined && keyring !== undefined) return { ...secrets, stored, keyring };
  if (wanted instanceof UnusableSecret) throw wanted;
  const made = await newKeyring(owner.name, wanted);
  return { ...secrets, keyring: made, stored: await writeSecret(api, metadata, stored, keyringFiles(made)) };
}

/** One of the Secrets that only the operator writes. Undefined if it is missing. */
export async function readOwnSecret(
  api: KubeApi,
  owner: Owner,
  metadata: V1ObjectMeta,
): Promise<Stored<V1Secret> | undefined> {
  const name = String(metadata.name);
  const secret = await api.get<V1Secret>('Secret', { namespace: owner.namespace, name });
  const adopted = secret && (await adoptUnlessForeign(api, owner, secret, metadata));
  if (secret === undefined || adopted !== undefined) return adopted;
  throw new NameTaken(
    `The Secret ${name} exists and is not this Cluster's. Remove it, or give the Cluster another name.`,
  );
}

/** A user's own is used, and stays the user's. */
async function ensureSource(
  api: KubeApi,
  owner: Owner,
  source: (typeof SECRETS)[keyof typeof SECRETS],
  keeper: Keeper | undefined,
): Promise<Stored<V1Secret>> {
  const name = source.name(owner.name);
  const metadata = keptBy(keeper, ownedMetadata(owner, name));
  const secret = await api.get<V1Secret>('Secret', { namespace: owner.namespace, name });
  if (secret === undefined) return writeSecret(api, metadata, undefined, { [source.key]: newSecret() });
  return (await adoptUnlessForeign(api, owner, secret, metadata)) ?? secret;
}

async function adoptUnlessForeign(
  api: KubeApi,
  owner: Owner,
  secret: Stored<V1Secret>,
  metadata: V1ObjectMeta,
): Promise<Stored<V1Secret> | undefined> {
  const claimant = { ...owner, kind: 'Cluster' } as const;
  const ownership = ownershipOf(secret, claimant);
  if (ownership === 'foreign') return undefined;
  const endsWithCluster = [SECRETS.cluster.name(owner.name), names.keyring(owner.name)].includes(secret.metadata.name);
  if (ownership === 'earlier' && endsWithCluster) {
    throw new NameTaken(`Waiting for the Secret ${secret.metadata.name} of an earlier Cluster to be deleted.`);
  }
  return adoptSecret(api, claimant, secret, metadata);
}

function valuesIn(secret: Stored<V1Secret>, token: Stored<V1Secret>): Values | UnusableSecret {
  try {
    const values = { secret: valueIn(secret, SECRETS.cluster.key), token: valueIn(token, SECRETS.admin.key) };
    if (/^[ -~]+$/.test(values.token)) return values;
    throw new Error(
      `The token in the Secret ${token.metadata.name} must be one line of ASCII, as it is sent in a header`,
    );
  } catch (error) {
    return new UnusableSecret(`${(error as Error).message}. Correct it, or delete the Secret to get a random value.`);
  }
}

/** As a broker would read it from a file. */
function valueIn({ metadata, data }: Stored<V1Secret>, key: string): string {
  if (data?.[key] === undefined) throw new Error(`The Secret ${metadata.name} has no key "${key}"`);
  const source = `The key "${key}" of the Secret ${metadata.name}`;
  return secretIn(decodeText(Buffer.from(data[key], 'base64'), source), source);
}
