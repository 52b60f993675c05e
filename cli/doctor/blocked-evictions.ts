import { budgetsOver, isOwnBudget } from '../../kube/budgets.ts';
import { listed } from '../terminal/text.ts';
import type { Finding } from './finding.ts';
import type { KubernetesFacts } from './kubernetes-facts.ts';
import { conditionOf } from './resource-state.ts';

/** A second budget is reported also while no roll is due, since it stops a drain just as well. */
export function blockedEvictions({ name, kubectl, cluster, pods, budgets }: KubernetesFacts): Finding[] {
  const roll = conditionOf(cluster, 'UpToDate');
  const said = roll?.reason === 'RollBlocked' ? [`The operator says: ${roll.message}`] : [];
  const overlaps = pods.map((pod) => ({ pod, over: budgetsOver(pod, budgets) })).filter(({ over }) => over.length > 1);
  if (overlaps.length > 0) {
    const all = [...new Set(overlaps.flatMap(({ over }) => over))];
    const others = all.filter((budget) => !isOwnBudget(budget)).map(({ metadata }) => metadata.name);
    const covered = listed(overlaps.map(({ pod }) => pod.metadata.name).sort());
    const named = listed(all.map(({ metadata }) => metadata.name));
    return [
      {
        code: 'BudgetsOverlap',
        severity: 'warning',
        cause: 'Brokers are under more than one PodDisruptionBudget, so no roll or drain can evict them',
        evidence: [`The budgets ${named} select ${covered}.`, ...said],
        remedies: others.flatMap((other) => [
          {
            advice: `Change the selector of ${other} to leave the brokers out:`,
            command: `${kubectl} edit pdb/${other}`,
          },
          { advice: 'Or delete it, if it is only for them:', command: `${kubectl} delete pdb/${other}` },
        ]),
      },
    ];
  }
  if (said.length === 0) return [];
  const advice = 'Do as the operator says. It keeps trying, so the roll then goes on by itself:';
  return [
    {
      code: 'RollBlocked',
      severity: 'warning',
      cause: 'The API server does not let the rolling restart go on',
      evidence: said,
      remedies: [{ advice, command: `${kubectl} wait --for=condition=UpToDate tmc/${name.name}` }],
    },
  ];
}
