import { counted, listed } from '../terminal/text.ts';
import type { Facts } from './facts.ts';
import type { Finding, Remedy } from './finding.ts';

export function suspendedUsers({ place, users = [] }: Facts): Finding[] {
  const names = users.filter(({ suspended }) => suspended).map(({ name }) => name);
  if (names.length === 0) return [];
  const askOperator: Remedy = {
    advice: 'See that the operator runs, and mend each User that is not Ready. It deletes the users that have no User.',
    command: place.kind === 'kubernetes' ? `${place.kubectl} get tmu -o wide` : undefined,
  };
  return [
    {
      code: 'UsersSuspended',
      severity: 'error',
      cause: `${counted(names.length, 'user')} cannot log in: ${listed(names)}`,
      evidence: ["The cluster's secret has changed, and the operator has not declared them since."],
      remedies: [
        askOperator,
        { advice: 'If no operator looks after this cluster, send PUT /v1/users/<name> with {"managed": false}.' },
      ],
    },
  ];
}
