import type { Session } from '../connect/session.ts';
import { type NoCluster, Unreachable } from '../connect/target.ts';
import { blockedEvictions } from '../doctor/blocked-evictions.ts';
import { withBlockedPods } from '../doctor/blocked-pods.ts';
import { diagnose, diagnoseSilence } from '../doctor/diagnose.ts';
import { type Facts, gatherWholeFacts } from '../doctor/facts.ts';
import type { Finding } from '../doctor/finding.ts';
import { gatherKubernetesFacts, type KubernetesFacts } from '../doctor/kubernetes-facts.ts';
import { withListenerFaults } from '../doctor/listener-faults.ts';
import { gatherLoad } from '../doctor/load.ts';
import { withLostNodes } from '../doctor/lost-nodes.ts';
import { missingOperator } from '../doctor/missing-operator.ts';
import { readersIn } from '../doctor/readers.ts';
import { conditionOf } from '../doctor/resource-state.ts';
import { likelyMistakes } from '../doctor/slips.ts';
import { uncheckedResources, unreadyResources } from '../doctor/unready-resources.ts';

export interface Examination {
  readonly findings: Finding[];
  readonly kubernetes: KubernetesFacts | undefined;
}

/** What `doctor` finds. It connects the session itself, since a cluster that does not answer is a finding too. */
export async function examine(
  session: Session,
  { keys = false }: { readonly keys?: boolean } = {},
): Promise<Examination> {
  const { place } = session;
  const asked = readKubernetes(session);
  let facts: Facts | undefined;
  let ofBrokers: Finding[];
  try {
    await session.connect();
    facts = await gatherWholeFacts(session);
    const load = facts.layout?.autoBalance === undefined ? undefined : await gatherLoad(session, keys);
    ofBrokers = diagnose({ ...facts, load, readerOf: await asked.then((each) => each && readersIn(each)) });
  } catch (error) {
    if (error instanceof Unreachable && error.what === 'apiServer') {
      return { findings: [diagnoseSilence(error, place)], kubernetes: undefined };
    }
    ofBrokers = [diagnoseSilence(asSilence(error, await asked), place)];
  }
  const kubernetes = await asked;
  const findings = kubernetes === undefined ? ofBrokers : withKubernetes(kubernetes, facts, ofBrokers);
  return { findings: [...findings, ...likelyMistakes(place, facts, kubernetes)], kubernetes };
}

/** The Topics and Users of a namespace that has no Cluster. */
export async function examineStrays({ api, namespace, kubectl }: NoCluster): Promise<Finding[]> {
  // No resource names a Cluster so, which leaves those that name none that exists.
  return unreadyResources(await gatherKubernetesFacts(api, { namespace, name: '' }, kubectl), []);
}

/** Undefined where the command has no way to Kubernetes. */
export async function readKubernetes({ place, target: { kubernetes } }: Session): Promise<KubernetesFacts | undefined> {
  if (place.kind !== 'kubernetes' || kubernetes === undefined) return undefined;
  return gatherKubernetesFacts(kubernetes.api, kubernetes.name, place.kubectl);
}

/** A Cluster for which the operator has made no Pod may have no admin token either. Any other error is thrown on. */
function asSilence(error: unknown, kubernetes: KubernetesFacts | undefined): Unreachable {
  if (error instanceof Unreachable) return error;
  if (kubernetes?.pods.length !== 0 || kubernetes.unread.some((why) => why.startsWith('Pods'))) throw error;
  const ready = kubernetes.cluster?.status?.conditions?.find(({ type }) => type === 'Ready');
  const said = ready === undefined ? [] : [`The operator says: ${ready.reason}: ${ready.message}`];
  return new Unreachable('brokers', 'No broker answers.', ['There are no Pods.', ...said]);
}

/** Causes come before their symptoms, and notes last. */
export function withKubernetes(kubernetes: KubernetesFacts, facts: Facts | undefined, ofBrokers: Finding[]): Finding[] {
  const causes = [
    ...missingOperator(kubernetes, facts?.survey ?? []),
    ...withListenerFaults(kubernetes, withBlockedPods(kubernetes, withLostNodes(kubernetes, ofBrokers))),
  ];
  const blocked = blockedEvictions(kubernetes);
  const isExplained = blocked.length > 0 && conditionOf(kubernetes.cluster, 'Ready')?.reason === 'RollBlocked';
  const shown = causes.filter(({ code }) => !(isExplained && code === 'ClusterNotReady'));
  const all = [...shown, ...blocked, ...unreadyResources(kubernetes, causes), ...uncheckedResources(kubernetes)];
  return all.sort((a, b) => Number(a.severity === 'note') - Number(b.severity === 'note'));
}
