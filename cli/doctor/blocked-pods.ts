import { brokerIdOf } from '../../kube/names.ts';
import type { Finding } from './finding.ts';
import type { KubernetesFacts } from './kubernetes-facts.ts';
import { conditionOf } from './resource-state.ts';

/** By the reason of the Cluster's `Ready` condition. */
const CAUSES: ReadonlyMap<unknown, Pick<Finding, 'code' | 'cause'>> = new Map([
  ['PodsRefused', { code: 'PodsRefused', cause: "Kubernetes refuses the brokers' Pods" }],
  ['VolumeMissing', { code: 'VolumeMissing', cause: "A volume of a broker's Pod cannot be mounted" }],
]);

/** The findings, led by what keeps a broker's Pod from being created or from starting. */
export function withBlockedPods(
  { cluster, name, pods, kubectl }: KubernetesFacts,
  findings: readonly Finding[],
): Finding[] {
  const ready = conditionOf(cluster, 'Ready');
  const blocked = CAUSES.get(ready?.reason);
  if (ready === undefined || blocked === undefined) return [...findings];
  const advice =
    'Do as the message says, and the operator goes on by itself. To change the Cluster, edit its file, or:';
  const remedies = [{ advice, command: `${kubectl} edit tmc/${name.name}` }];
  const begun = pods.filter(({ status }) => status?.podIP !== undefined).map(brokerIdOf);
  const follows = ({ code, broker = -1 }: Finding): boolean =>
    code === 'BrokerDown' ? !begun.includes(broker) : code === 'BrokersUnreachable' && begun.length === 0;
  const others = findings
    .filter(({ code }) => code !== 'ClusterNotReady')
    // There is no log to read, and no process to restart.
    .map((each) =>
      follows(each) && !each.followsFrom ? { ...each, followsFrom: [blocked.cause], remedies: [] } : each,
    );
  return [{ ...blocked, severity: 'warning', evidence: [ready.message], remedies }, ...others];
}
