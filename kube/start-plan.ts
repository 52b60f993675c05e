// What the operator writes into a broker's Pod about how to start it. The command reads it too, since during a roll it
// is the Pod and not the Cluster that tells what a listener speaks.
import type { V1Pod } from '@kubernetes/client-node';
import { type Listener, type ListenerFields, listenersOf } from '../crds/listeners.ts';

export const START_PLAN_VARIABLE = 'TIDEMARK_START_PLAN';
export const BROKER_CONTAINER = 'broker';

export type PodEnvironment = Readonly<Record<string, string | undefined>>;
type Settings = Readonly<Record<string, string>>;

export interface PlannedPort extends Pick<Listener, 'name' | 'port' | 'protocol'> {
  /** The Pod's name in DNS, its IP address, what the ConfigMap of addresses has for it, or nothing. */
  readonly advertises: 'podName' | 'podIp' | 'recorded' | 'nothing';
  /** A broker takes them only if it opens the port. */
  readonly settings?: Settings;
}

export type ServedListener = Pick<Listener, 'name' | 'port' | 'protocol' | 'authentication' | 'secretName'>;

export interface PlannedListener extends PlannedPort, ServedListener {
  /** The volume with its certificate. Undefined without TLS. */
  readonly volume?: string;
}

export interface StartPlan {
  readonly listeners: readonly PlannedListener[];
  readonly peer: PlannedPort;
  readonly admin: PlannedPort;
  readonly settings: Settings;
  readonly paths: { readonly properties: string; readonly zones: string; readonly addresses: string };
}

export function startPlanIn(env: PodEnvironment): StartPlan | undefined {
  const text = env[START_PLAN_VARIABLE];
  return text === undefined ? undefined : JSON.parse(text);
}

export function variablesOf({ spec }: V1Pod): PodEnvironment {
  const { env = [] } = spec?.containers?.find(({ name }) => name === BROKER_CONTAINER) ?? {};
  return Object.fromEntries(env.map(({ name, value }) => [name, value]));
}

/** A Pod that has no plan is taken to be as its Cluster says. */
export function listenersOfPod(pod: V1Pod, spec: ListenerFields): readonly ServedListener[] {
  return startPlanIn(variablesOf(pod))?.listeners ?? listenersOf(spec);
}
