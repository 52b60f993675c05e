import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { brokerIdOf } from '../../kube/names.ts';
import type { Stored } from '../../kube/objects.ts';
import { brokersNamed, duration, present } from '../terminal/text.ts';
import type { Finding, Remedy } from './finding.ts';
import type { KubernetesFacts } from './kubernetes-facts.ts';
import { conditionOf } from './resource-state.ts';

interface Loss {
  readonly cause: string;
  readonly evidence: string;
  readonly node?: string;
}

/** The findings, led by one for each lost node. Those about its brokers follow from that. */
export function withLostNodes(facts: KubernetesFacts, findings: readonly Finding[]): Finding[] {
  // Nothing waits for a drained broker, unless it still holds replicas.
  const isSpare = (id: number): boolean =>
    facts.cluster?.spec.drainedBrokers?.includes(id) === true && findings.every(({ broker }) => broker !== id);
  const losses = facts.pods
    .filter((pod) => !isSpare(brokerIdOf(pod)))
    .flatMap((pod) => {
      const loss = lossOf(pod, facts);
      return loss === undefined ? [] : [{ ...loss, pod }];
    });
  const ready = conditionOf(facts.cluster, 'Ready');
  // Without an error, the brokers answer and every partition has a leader elsewhere.
  const hasLeaders = findings.every(({ severity }) => severity !== 'error');
  const firsts = losses.filter((loss, at) => losses.findIndex(({ cause }) => cause === loss.cause) === at);
  const lost = firsts.map(({ cause, evidence, node }): Finding => {
    const pods = losses.filter((loss) => loss.cause === cause).map(({ pod }) => pod);
    return {
      code: 'NodeLost',
      severity: 'warning',
      cause,
      evidence: present(
        evidence,
        node !== undefined && `It runs ${brokersNamed(pods.map(brokerIdOf))}.`,
        ready?.reason === 'NodeLost' && `The operator says: ${ready.message}`,
      ),
      remedies: remediesFor(node, hasLeaders ? pods : [], facts.kubectl),
    };
  });
  const explained = findings.map((finding): Finding => {
    const loss = losses.find(({ pod }) => brokerIdOf(pod) === finding.broker);
    if (finding.code !== 'BrokerDown' || loss === undefined) return finding;
    // Its log is on that node.
    const remedies = finding.remedies.filter(({ command }) => !command?.startsWith(`${facts.kubectl} logs `));
    return { ...finding, followsFrom: [loss.cause], remedies };
  });
  return [...lost, ...explained];
}

function lossOf(pod: Stored<V1Pod>, { nodes, nowMs, cluster }: KubernetesFacts): Loss | undefined {
  const name = pod.spec?.nodeName;
  const condition = (wanted: string): { status: string; message?: string } | undefined =>
    pod.status?.conditions?.find(({ type }) => type === wanted);
  if (name === undefined) {
    const { reason, message = '' } = conditionOf(cluster, 'Ready') ?? {};
    const isStranded = reason === 'NodeLost' && message.includes(` of ${pod.metadata.name} `);
    // The scheduler's words when a volume rules out every node, before and since Kubernetes 1.33.
    const unscheduled = condition('PodScheduled')?.message ?? '';
    const [, nodeCount, ruledOut] =
      /^0\/(\d+) .*?(\d+) node\(s\) (?:had volume|didn't match PersistentVolume's) node affinity/.exec(unscheduled) ??
      [];
    const isTied =
      ruledOut !== undefined &&
      (ruledOut === nodeCount || /node\.kubernetes\.io\/(unreachable|not-ready)/.test(unscheduled));
    if (!isStranded && !isTied) return undefined;
    const cause = `The node with the volume of broker ${brokerIdOf(pod)} is lost`;
    return { cause, evidence: `No other node can take its Pod: ${unscheduled}` };
  }
  const node = nodes.get(name);
  // Only Kubernetes itself, when it gives up on a node, marks a Pod as unready and leaves its containers ready.
  const isGivenUp =
    condition('Ready')?.status === 'False' &&
    condition('ContainersReady')?.status === 'True' &&
    !pod.spec?.readinessGates?.length;
  const evidence =
    node === undefined
      ? isGivenUp && `Kubernetes has marked the Pod ${pod.metadata.name} as not ready without a word from its kubelet.`
      : nodeTrouble(node, nowMs);
  return evidence ? { cause: `The node ${name} is lost`, evidence, node: name } : undefined;
}

function nodeTrouble(node: V1Node | null, nowMs: number): string | undefined {
  if (node === null) return 'Its Node has been deleted.';
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
  if (ready === undefined || ready.status === 'True') return undefined;
  const time = duration(Math.max(0, nowMs - new Date(ready.lastTransitionTime ?? nowMs).getTime()) / 1000);
  if (ready.status === 'Unknown') return `Kubernetes has counted it as unreachable for ${time}.`;
  return `It has not been ready for ${time}: ${ready.message ?? ready.reason}`;
}

/** `spare` are its Pods whose volumes hold no last copy. */
function remediesFor(node: string | undefined, spare: readonly Stored<V1Pod>[], kubectl: string): Remedy[] {
  const names = spare.map(({ metadata }) => metadata.name);
  return present(
    {
      advice: 'Bring the node back if you can. Its brokers then catch up by themselves:',
      command: node === undefined ? `${kubectl} get nodes` : `${kubectl} describe node ${node}`,
    },
    { advice: 'If it stays lost for broker.replace.after.ms, the operator starts its brokers elsewhere.' },
    node !== undefined && {
      advice: 'To be quicker, if the machine is gone for good:',
      command: `${kubectl} delete node ${node}`,
    },
    names.length > 0 && {
      advice: 'If a volume was local to that machine, give it up too, so that its broker starts empty:',
      command: `${kubectl} delete ${names.flatMap((name) => [`pvc/data-${name}`, `pod/${name}`]).join(' ')} --wait=false`,
    },
  );
}
