import type { CoreV1Event } from '@kubernetes/client-node';
import { GROUP } from '../../crds/kind.ts';
import { BROKER_CONTAINER, START_PLAN_VARIABLE } from '../../kube/start-plan.ts';
import { mapValues, REDACTED, redactSettings } from './redact.ts';

/** What the operator and the chart set. */
const SHOWN_VARIABLES = ['BROKER_DOMAIN', START_PLAN_VARIABLE, 'TIDEMARK_WATCH_NAMESPACES'];
/** The fields of a Pod that take any text, also from whatever injects containers and volumes. */
const FREE_TEXT = ['command', 'args', 'httpHeaders', 'volumeAttributes', 'options'];

/** A copy of Kubernetes objects without the values of annotations, variables, arguments and unknown settings. */
export function redactObjects(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(redactObjects);
  if (typeof data !== 'object' || data === null) return data;
  return mapValues(data, (value, key) => {
    if (key === 'managedFields') return undefined;
    if (typeof value !== 'object' || value === null) return value;
    if (FREE_TEXT.includes(key)) return REDACTED;
    // Its message is the end of a log, perhaps a sidecar's.
    if (key === 'terminated') return { ...value, message: undefined };
    // It quotes the hook's command and output.
    if ('reason' in value && value.reason === 'PostStartHookError') return { ...value, message: undefined };
    if (key === 'config') return redactSettings(value);
    // Among them is kubectl's copy of the whole object.
    if (/^annotations$|Annotations$/.test(key))
      return mapValues(value, (text, name) => (name.startsWith(`${GROUP}/`) && !holdsSpec(text) ? text : REDACTED));
    return key === 'env' && Array.isArray(value) ? value.map(redactVariable) : redactObjects(value);
  });
}

/** The kubelet quotes what a sidecar's probes and hooks run and print. */
export function redactEventMessage({
  reason = '',
  involvedObject,
  message,
}: Omit<CoreV1Event, 'metadata'>): string | undefined {
  const isBrokers = involvedObject.fieldPath === `spec.containers{${BROKER_CONTAINER}}`;
  return /^(Unhealthy|ProbeWarning|Failed\w+Hook)$/.test(reason) && !isBrokers ? REDACTED : message;
}

/** The operator keeps a copy of a pool's `pod` on its Pods, with its variables. */
function holdsSpec(annotation: unknown): boolean {
  return String(annotation).includes('"pod":');
}

function redactVariable(variable: { name: string; value?: string }): object {
  return variable.value === undefined || SHOWN_VARIABLES.includes(variable.name)
    ? variable
    : { ...variable, value: REDACTED };
}
