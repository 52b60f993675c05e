// What the status says when the API server does not let a roll evict a Pod.
import { hasStatus, type KubeApi, KubeError } from '../../kube/api.ts';
import { type Budget, budgetsOver, isOwnBudget } from '../../kube/budgets.ts';
import type { Stored } from '../../kube/objects.ts';
import { notReady, underway, type Verdict } from '../runtime/status.ts';
import { listed } from './pod-state.ts';

/** A policy or a webhook may refuse with any code. */
const DENIAL = /admission webhook "[^"]+" denied|ValidatingAdmissionPolicy '/;

/** Resolves with why the Pod stays, or undefined if it was evicted. */
export async function tryEviction(api: Pick<KubeApi, 'evict' | 'list'>, pod: Stored): Promise<Verdict | undefined> {
  try {
    await api.evict(pod);
    return undefined;
  } catch (error) {
    const { name, namespace } = pod.metadata;
    if (error instanceof Error && error.name === 'TimeoutError') return unanswered(name);
    // A conflict means that the Pod has just been replaced.
    if (!(error instanceof KubeError) || (hasStatus(error, 409) && !DENIAL.test(error.message))) throw error;
    const { items } = await api.list<Budget>('PodDisruptionBudget', namespace);
    return refusalVerdict(name, error, budgetsOver(pod, items));
  }
}

function refusalVerdict(pod: string, { status, message, causes }: KubeError, budgets: readonly Budget[]): Verdict {
  const blocked = (cause: string, remedy: string): Verdict =>
    notReady('RollBlocked', `${pod} cannot be evicted: ${sentence(cause)} ${remedy}`);
  if (DENIAL.test(message)) {
    const remedy = "Have that rule admit evictions by the operator's ServiceAccount.";
    // With this code a webhook asks to be tried again, and so may relent by itself.
    if (status === 429)
      return underway('RollWaiting', `${pod} may not go yet: ${sentence(message)} If this lasts: ${remedy}`);
    return blocked(message, remedy);
  }
  if (message.includes('failed calling webhook')) return blocked(message, 'Mend that webhook, or remove it.');
  if (budgets.length > 1) {
    const others = namesOf(budgets.filter((budget) => !isOwnBudget(budget)));
    const cause = `Kubernetes evicts no Pod under more than one PodDisruptionBudget, and it is under ${namesOf(budgets)}`;
    return blocked(cause, `Delete ${others || 'all but one'}, or change the selector to leave the brokers out.`);
  }
  const shortfall = causes.find(({ reason }) => reason === 'DisruptionBudget')?.message;
  if (shortfall !== undefined) {
    const waiting = `Waiting for the PodDisruptionBudget ${namesOf(budgets)} to let ${pod} go. ${sentence(shortfall)}`;
    return underway('Rolling', `${waiting} If this lasts, look for a Pod under it that is unready or is no broker.`);
  }
  if (status === 429 || status > 500)
    return underway('Rolling', `Waiting for the API server to evict ${pod}: ${sentence(message)}`);
  if (status === 403 && message.includes('cannot create resource'))
    return blocked(message, "Install the chart again, which restores the operator's rights.");
  return blocked(message, 'The roll goes on once the API server admits it.');
}

function unanswered(pod: string): Verdict {
  const remedy = 'If this lasts, look for a webhook on pods/eviction that does not answer.';
  return underway('RollWaiting', `The API server did not answer in time when asked to evict ${pod}. ${remedy}`);
}

function namesOf(budgets: readonly Budget[]): string {
  return listed(budgets.map(({ metadata }) => metadata.name));
}

function sentence(text: string): string {
  return `${text.trim().replace(/\.$/, '')}.`;
}
