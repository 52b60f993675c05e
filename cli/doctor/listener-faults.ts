import { CLUSTER_LABEL } from '../../crds/kind.ts';
import type { Finding } from './finding.ts';
import type { KubernetesFacts } from './kubernetes-facts.ts';
import { conditionOf } from './resource-state.ts';

/** The findings, and what keeps a listener's clients out though the brokers serve. */
export function withListenerFaults(
  { cluster, name, kubectl }: KubernetesFacts,
  findings: readonly Finding[],
): Finding[] {
  const [ready, exposed] = [conditionOf(cluster, 'Ready'), conditionOf(cluster, 'ExternalReady')];
  const own: Finding[] = [];
  if (ready?.reason === 'UnusableCertificate') {
    own.push({
      code: 'CertificateUnusable',
      severity: 'warning',
      cause: "A listener's certificate cannot work",
      evidence: [ready.message],
      remedies: [{ advice: 'Put the right certificate into that Secret. The operator goes on by itself.' }],
    });
  }
  if (exposed?.status === 'False') {
    const kind = exposed.reason === 'AwaitingAddress' ? 'services' : 'tlsroutes';
    const command = `${kubectl} describe ${kind} -l ${CLUSTER_LABEL}=${name.name}`;
    const hasObjects = ['AwaitingAddress', 'AwaitingGateway', 'RouteRefused'].includes(exposed.reason);
    own.push({
      code: 'ListenerUnreachable',
      severity: 'warning',
      cause: 'Clients outside Kubernetes cannot reach every broker',
      evidence: [exposed.message],
      remedies: [
        hasObjects
          ? { advice: 'See what their controller says:', command }
          : { advice: 'Do as the message says, and the operator goes on by itself.' },
      ],
    });
  }
  const isTold = own.some(({ evidence }) => evidence[0] === ready?.message);
  return [...findings.filter(({ code }) => !isTold || code !== 'ClusterNotReady'), ...own];
}
