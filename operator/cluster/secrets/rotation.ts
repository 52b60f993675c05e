// Brings the keyring to the wanted values by two rolls: one adds them as the next values, and one drops the old ones.
//
// Why it is safe. Every broker accepts the keyring's current values at all times, so any two can talk, and the operator
// and the command can talk to each. Adding, changing or withdrawing next values leaves that so. They become the current
// ones only when every Pod runs the spec that has them, and its broker itself says that it holds them. Each step is one
// compare-and-swap of the keyring, and follows from what is there, so an operator that takes over needs no memory.
import type { V1Pod } from '@kubernetes/client-node';
import { AdminError } from '../../../admin-api/client.ts';
import type { SurveyedBroker } from '../../../admin-api/contract.ts';
import { brokerIdOf, names } from '../../../kube/names.ts';
import type { Stored } from '../../../kube/objects.ts';
import { filesOf, writeSecret } from '../../../kube/secret.ts';
import type { ClusterObject } from '../../caches.ts';
import type { Context } from '../../context.ts';
import { recordEvent } from '../../runtime/events.ts';
import { notReady, underway, type Verdict } from '../../runtime/status.ts';
import { hasStarted, isTerminating, listed } from '../pod-state.ts';
import { type ClusterSecrets, UnusableSecret } from './ensure.ts';
import { type Keyring, keyringFiles, keysMountedBy, type Values } from './keyring.ts';

const TITLES = { secret: "the cluster's secret", token: 'the admin token' };

/** What a Pod's broker says of itself. One of release 0.1.0 is `unable`. */
type Holding = 'next' | 'current' | 'unable' | 'silent';

type RotationStep =
  | { readonly step: 'offer' | 'switch'; readonly keyring: Keyring }
  | { readonly step: 'wait'; readonly pods: readonly string[] }
  | { readonly step: 'unsupported'; readonly pods: readonly string[] };

/** For a keyring that is not as wanted, once every Pod runs its spec. `holdings` are by Pod. */
function planRotation(keyring: Keyring, wanted: Values, holdings: ReadonlyMap<string, Holding>): RotationStep {
  const podsThatAre = (...kinds: Holding[]): string[] =>
    [...holdings].flatMap(([pod, holding]) => (kinds.includes(holding) ? pod : [])).sort();
  const next = differences(keyring, wanted);
  const offer = { step: 'offer', keyring: { ...keyring, next } } as const;
  if (namesIn(next).length === 0) return offer;
  if (podsThatAre('unable').length > 0) return { step: 'unsupported', pods: podsThatAre('unable') };
  if (next.secret !== keyring.next.secret || next.token !== keyring.next.token) return offer;
  const awaited = podsThatAre('current', 'silent');
  if (awaited.length > 0 || holdings.size === 0) return { step: 'wait', pods: awaited };
  return { step: 'switch', keyring: { ...keyring, current: wanted, next: {} } };
}

function differences({ current }: Keyring, { secret, token }: Values): Partial<Values> {
  return { ...(secret !== current.secret && { secret }), ...(token !== current.token && { token }) };
}

function namesIn(values: Partial<Values>): string[] {
  return (['secret', 'token'] as const).flatMap((name) => (values[name] === undefined ? [] : TITLES[name]));
}

/** Takes at most one step. Undefined if there is none to take. `isRolled`: every Pod runs the spec of this keyring. */
export async function advanceRotation(
  context: Context,
  cluster: ClusterObject,
  { keyring, stored, wanted }: ClusterSecrets,
  { isRolled, idle }: { readonly isRolled: boolean; readonly idle: readonly number[] },
): Promise<Verdict | undefined> {
  const { api, caches } = context;
  if (wanted instanceof UnusableSecret) {
    return notReady('UnusableSecret', `${wanted.message} The brokers keep the values that they have.`);
  }
  const subject = [...new Set([...namesIn(differences(keyring, wanted)), ...namesIn(keyring.next)])].join(' and ');
  const pods = caches.podsOf(cluster.metadata);
  if (subject === '') {
    // The old values go once no Pod mounts them.
    const files = keyringFiles(keyring);
    const isUsed = pods.some(({ spec }) => keysMountedBy(cluster.metadata.name, spec).some((key) => !(key in files)));
    if (isRolled && !isUsed) await writeSecret(api, stored.metadata, stored, files);
    return undefined;
  }
  const rotating = (state: string): Verdict => underway('RotatingSecrets', `Rotating ${subject}. ${state}`);
  if (!isRolled) return rotating('Waiting for the rolling restart.');

  // Nothing waits for a drained broker. Its Pod runs the same spec as the others.
  const needed = pods.filter((pod) => !idle.includes(brokerIdOf(pod)));
  const step = planRotation(keyring, wanted, await holdingsOf(context, cluster, needed));
  if (step.step === 'wait')
    return rotating(`Waiting for ${listed(step.pods) || 'the brokers'} to accept the new value.`);
  if (step.step === 'unsupported') return unsupported(cluster, subject, step.pods);
  await writeSecret(api, stored.metadata, stored, keyringFiles(step.keyring, filesOf(stored)));
  const verdict = rotating(describe(step));
  await recordEvent(context, 'Cluster', cluster, {
    type: 'Normal',
    reason: 'SecretsChanged',
    message: verdict.message,
  });
  return verdict;
}

function describe({ step, keyring }: { step: string; keyring: Keyring }): string {
  if (step === 'switch') return 'Every broker accepts the new value, so a second restart drops the old one.';
  if (namesIn(keyring.next).length === 0) return 'The old value is wanted again, so a restart drops the new one.';
  return 'A first restart has the brokers accept the new value beside the old one.';
}

function unsupported({ metadata }: ClusterObject, subject: string, pods: readonly string[]): Verdict {
  const cause = `Cannot rotate ${subject}: the image of ${listed(pods)} is release 0.1.0, which accepts only one value, so the old one stays in use.`;
  const remedy = `Set a later spec.image, or else delete the Secret ${names.keyring(metadata.name)} and then all the Pods at once.`;
  return notReady('RotationUnsupported', `${cause} ${remedy}`);
}

async function holdingsOf(
  { admins }: Context,
  { metadata }: ClusterObject,
  pods: readonly Stored<V1Pod>[],
): Promise<Map<string, Holding>> {
  const brokers = await admins
    .call(metadata, async (admin) => (await admin.survey()).brokers)
    .catch((error): SurveyedBroker[] => {
      if (error instanceof AdminError) return [];
      throw error;
    });
  const holdingOf = (report: SurveyedBroker | undefined): Holding => {
    if (!report?.answered) return 'silent';
    if (report.holdsNextSecret === undefined) return 'unable';
    return report.holdsNextSecret ? 'next' : 'current';
  };
  return new Map(pods.map((pod) => [pod.metadata.name, holdingOf(brokers.find(({ id }) => id === brokerIdOf(pod)))]));
}

/** Their keyring was lost, and the new one lacks their values, so no roll could get past the first of them. */
export function strandedPods({ stored }: ClusterSecrets, cluster: string, pods: readonly Stored<V1Pod>[]): string[] {
  const lacksValue = ({ spec }: V1Pod): boolean => keysMountedBy(cluster, spec).some((key) => !stored.data?.[key]);
  const stranded = pods.filter((pod) => hasStarted(pod) && !isTerminating(pod) && lacksValue(pod));
  return stranded.map(({ metadata }) => metadata.name).sort();
}
