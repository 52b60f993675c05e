import type { V1LabelSelector, V1LabelSelectorRequirement, V1PodDisruptionBudget } from '@kubernetes/client-node';
import { MANAGED_BY_LABEL, MANAGER } from './names.ts';
import type { KubeObject, Stored } from './objects.ts';

export type Budget = Stored<V1PodDisruptionBudget>;
type Labels = Readonly<Record<string, string>>;

/** Of the budgets of its namespace, by name. Kubernetes evicts no running Pod that is under more than one. */
export function budgetsOver({ metadata }: KubeObject, budgets: readonly Budget[]): Budget[] {
  return budgets
    .filter(({ spec }) => selects(spec?.selector, metadata?.labels ?? {}))
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
}

export function isOwnBudget({ metadata }: Budget): boolean {
  return metadata.labels?.[MANAGED_BY_LABEL] === MANAGER;
}

/** An empty selector selects every Pod, and a missing one none. */
function selects(selector: V1LabelSelector | undefined, labels: Labels): boolean {
  if (!selector) return false;
  const { matchLabels = {}, matchExpressions = [] } = selector;
  const hasLabels = Object.entries(matchLabels).every(([key, value]) => labels[key] === value);
  return hasLabels && matchExpressions.every((requirement) => meets(labels, requirement));
}

function meets(labels: Labels, { key, operator, values = [] }: V1LabelSelectorRequirement): boolean {
  const exists = Object.hasOwn(labels, key);
  const isIn = exists && values.includes(labels[key] as string);
  return { In: isIn, NotIn: !isIn, Exists: exists, DoesNotExist: !exists }[operator] ?? false;
}
