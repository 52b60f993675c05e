// A status keeps its last words when the operator goes, so it looks healthy. Three things give the absence away, and
// each needs fewer rights than the one before: the Deployment, the brokers that it no longer polls, and unseen specs.
import type { V1Deployment } from '@kubernetes/client-node';
import type { SurveyedBroker } from '../../admin-api/contract.ts';
import { watchedNamespaces } from '../../kube/names.ts';
import type { Stored } from '../../kube/objects.ts';
import { counted, duration, listed, present } from '../terminal/text.ts';
import type { Finding, Remedy } from './finding.ts';
import type { KubernetesFacts } from './kubernetes-facts.ts';
import { conditionOf, isOverdue, resourcesOf } from './resource-state.ts';

/** It polls every 5s. Another replica takes 15 s to take over, and one that fails waits up to 45 s. */
const SILENT_SECONDS = 60;
/** An operator that has polled this lately runs, even if it is no Deployment of the chart's. */
const LIVELY_SECONDS = 10;
const EFFECT =
  'Traffic and failover go on. But no change of a resource is applied, and each status is only what it last wrote.';

type Diagnosis = Pick<Finding, 'cause' | 'evidence' | 'remedies'>;

export function missingOperator(facts: KubernetesFacts, survey: readonly SurveyedBroker[]): Finding[] {
  const silentSeconds = silenceOf(facts, survey);
  const resources = resourcesOf(facts);
  const overdue = resources.filter((resource) => isOverdue(resource, facts.nowMs));
  const isSilent = silentSeconds !== undefined && silentSeconds >= SILENT_SECONDS;
  const isLively = silentSeconds !== undefined && silentSeconds < LIVELY_SECONDS;
  // One that polls is there, however far behind. One that cannot reach the brokers says so in the status.
  const isCutOff = conditionOf(facts.cluster, 'Ready')?.reason === 'Unreachable';
  const isSuspected = (isSilent && !isCutOff) || (overdue.length > 0 && (silentSeconds === undefined || isSilent));
  const diagnosis = fromDeployments(facts, isLively) ?? (isSuspected ? suspicion(facts) : undefined);
  if (diagnosis === undefined) return [];
  const evidence = present(
    ...diagnosis.evidence,
    isSilent && `No broker has heard from it for ${duration(silentSeconds)}, and it would poll them every 5s.`,
    overdue.length > 0 && `It has not seen the present spec of ${listed(overdue.map(({ name }) => name))}.`,
    EFFECT,
  );
  return [{ code: 'OperatorMissing', severity: 'warning', ...diagnosis, evidence }];
}

/** Undefined if there is no telling: release 0.1.0's brokers do not note polls, and its operator, which writes no `Degraded`, does not mark them. */
function silenceOf({ cluster }: KubernetesFacts, survey: readonly SurveyedBroker[]): number | undefined {
  const silences = survey.flatMap((broker) => (broker.answered ? [broker.operatorSilentSeconds] : []));
  if (silences.length === 0 || conditionOf(cluster, 'Degraded') === undefined) return undefined;
  return silences.every((seconds) => seconds !== undefined) ? Math.min(...silences) : undefined;
}

function fromDeployments({ operators, name, kubectl }: KubernetesFacts, isLively: boolean): Diagnosis | undefined {
  if (operators === undefined) return undefined;
  const [first] = operators;
  if (first === undefined) {
    if (isLively) return undefined;
    const advice =
      'Install the chart again, with the release name and namespace that it had. The definitions name both:';
    return {
      cause: 'The operator is not installed',
      evidence: ['No namespace has its Deployment.'],
      remedies: [{ advice, command: `${kubectl} get crd/clusters.tidemark.dev -o jsonpath='{.metadata.annotations}'` }],
    };
  }
  const watching = operators.filter((each) => [undefined, true].includes(namespacesOf(each)?.includes(name.namespace)));
  if (watching.length === 0) return notWatching(first, name.namespace);
  const isRunning = ({ spec, status }: V1Deployment): boolean =>
    spec?.replicas !== 0 && (status?.readyReplicas ?? 0) > 0;
  return watching.some(isRunning) ? undefined : notRunning(watching[0] ?? first, kubectl);
}

function notWatching(deployment: Stored<V1Deployment>, namespace: string): Diagnosis {
  const watched = namespacesOf(deployment) ?? [];
  const release = `${deployment.metadata.labels?.['app.kubernetes.io/instance'] ?? '<release>'} <chart> -n ${deployment.metadata.namespace}`;
  return {
    cause: `The operator does not watch the namespace ${namespace}`,
    evidence: [`It watches only ${listed(watched, 10)}.`],
    remedies: [
      {
        advice: "Add the namespace to the chart's watchNamespaces:",
        command: `helm upgrade ${release} --reuse-values --set 'watchNamespaces={${[...watched, namespace].join(',')}}'`,
      },
    ],
  };
}

function notRunning(deployment: Stored<V1Deployment>, kubectl: string): Diagnosis {
  const { metadata, spec } = deployment;
  const wanted = spec?.replicas ?? 1;
  const subject = `The Deployment ${metadata.name} in the namespace ${metadata.namespace}`;
  const scale = `${inNamespaceOf(deployment, kubectl)} scale deployment/${metadata.name} --replicas=2`;
  return {
    cause: 'The operator is not running',
    evidence: [wanted === 0 ? `${subject} is scaled to 0.` : `${subject} has none of ${counted(wanted, 'Pod')} ready.`],
    remedies: wanted === 0 ? [{ advice: 'Start it:', command: scale }] : inspection(deployment, kubectl),
  };
}

function suspicion({ operators, name, kubectl }: KubernetesFacts): Diagnosis {
  const [deployment] = operators ?? [];
  const ask = {
    advice: `Have an administrator see that it runs, and that the chart's watchNamespaces is empty or has ${name.namespace}:`,
    command: `${kubectl} get deployments -A -l app.kubernetes.io/name=tidemark`,
  };
  return {
    cause: 'No operator looks after this Cluster',
    evidence: [deployment ? 'Its Deployment has a Pod that is ready.' : 'You may not look for its Deployment.'],
    remedies: deployment ? inspection(deployment, kubectl) : [ask],
  };
}

function inspection(deployment: Stored<V1Deployment>, kubectl: string): Remedy[] {
  const [start, pods] = [inNamespaceOf(deployment, kubectl), '-l app.kubernetes.io/component=operator'];
  return [
    { advice: 'See the state of its Pods:', command: `${start} describe pods ${pods}` },
    { advice: 'Read its log:', command: `${start} logs ${pods} --tail 50` },
  ];
}

function inNamespaceOf({ metadata }: Stored<V1Deployment>, kubectl: string): string {
  return kubectl.replace(/ -n \S+/, ` -n ${metadata.namespace}`);
}

/** Undefined for all. */
function namespacesOf({ spec }: V1Deployment): string[] | undefined {
  const env = spec?.template.spec?.containers.flatMap((container) => container.env ?? []) ?? [];
  const namespaces = watchedNamespaces(Object.fromEntries(env.map(({ name, value }) => [name, value])));
  return namespaces.length > 0 ? namespaces : undefined;
}
