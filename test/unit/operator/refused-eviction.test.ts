import { expect, test } from 'vitest';
import { gatherKubernetesFacts } from '../../../cli/doctor/kubernetes-facts.ts';
import { withKubernetes } from '../../../cli/jobs/examine.ts';
import { KubeError } from '../../../kube/api.ts';
import { budgetsOver } from '../../../kube/budgets.ts';
import { labelsOf, selectorLabels } from '../../../kube/names.ts';
import { tryEviction } from '../../../operator/cluster/refused-eviction.ts';
import { apiWith, CLUSTER } from '../cli/kubernetes.ts';

const POD = { metadata: { namespace: 'shop', name: 'events-2', labels: { ...labelsOf('events'), team: 'data' } } };
const budget = (name: string, selector?: object, labels = {}) => ({ metadata: { name, labels }, spec: { selector } });
const OWN = budget('events-broker', { matchLabels: selectorLabels('events') }, labelsOf('events'));
const SHORT = [{ reason: 'DisruptionBudget', message: 'It needs 2 healthy pods and has 2 currently' }];
const DENIED = 'admission webhook "freeze.example.com" denied the request: not on Fridays';

function refusedWith(error: Error, ...others: object[]) {
  return tryEviction({ evict: () => Promise.reject(error), list: async () => ({ items: [OWN, ...others] }) }, POD);
}

test.each([
  [undefined, false],
  [{}, true],
  [{ matchLabels: { team: 'web' } }, false],
  [{ matchExpressions: [{ key: 'team', operator: 'In', values: ['web', 'data'] }] }, true],
  [{ matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['web'] }] }, true],
  [{ matchExpressions: [{ key: 'constructor', operator: 'Exists' }] }, false],
  [{ matchLabels: { team: 'data' }, matchExpressions: [{ key: 'team', operator: 'DoesNotExist' }] }, false],
])('a budget with the selector %j is over a broker: %s', (selector, isOver) => {
  expect(budgetsOver(POD, [budget('other', selector)]).length > 0).toBe(isOver);
});

test('a second budget is named, and no budget that is over other Pods', async () => {
  const others = [budget('all', {}), budget('web', { matchLabels: { team: 'web' } })];
  expect(await refusedWith(new KubeError(500, 'This pod has more than one'), ...others)).toMatchObject({
    reason: 'RollBlocked',
    message: expect.stringMatching(/^events-2 cannot be evicted: .* under all, events-broker\. Delete all, or change/),
  });
});

test.each([
  [
    new KubeError(429, 'Cannot evict', 0, SHORT),
    'Rolling',
    /events-broker to let events-2 go\. It needs 2 .* look for/,
  ],
  [new KubeError(429, 'Too many requests'), 'Rolling', /API server to evict events-2: Too many requests\.$/],
  [new KubeError(429, DENIED), 'RollWaiting', /freeze.example.com.* not on Fridays\. If this lasts/],
  [new KubeError(400, DENIED), 'RollBlocked', /not on Fridays\. Have that rule admit/],
  [new KubeError(409, DENIED), 'RollBlocked', /not on Fridays\. Have that rule admit/],
  [new KubeError(422, "ValidatingAdmissionPolicy 'freeze' denied request"), 'RollBlocked', /'freeze'.* Have that rule/],
  [new KubeError(500, 'failed calling webhook "gone.example.com"'), 'RollBlocked', /gone.example.com.* Mend that/],
  [new KubeError(403, 'User "x" cannot create resource "pods/eviction"'), 'RollBlocked', /Install the chart again/],
  [new KubeError(418, 'something new'), 'RollBlocked', /something new\. The roll goes on once/],
  [new DOMException('timed out', 'TimeoutError'), 'RollWaiting', /look for a webhook/],
])('%s shows as %s', async (error, reason, message) => {
  expect(await refusedWith(error)).toMatchObject({ holds: false, reason, message: expect.stringMatching(message) });
});

test('a Pod that has just been replaced is no refusal', async () => {
  await expect(refusedWith(new KubeError(409, 'the UID does not match'))).rejects.toThrow('UID');
});

test('doctor shows a second budget before any roll, and any other refusal in place of ClusterNotReady', async () => {
  const findings = async (objects: object, ofBrokers: object[] = []) => {
    const api = apiWith({ Pod: [POD], PodDisruptionBudget: [OWN], ...objects });
    const facts = await gatherKubernetesFacts(api, { namespace: 'shop', name: 'events' }, 'kubectl -n shop');
    return withKubernetes(facts, undefined, ofBrokers);
  };
  expect(await findings({})).toEqual([]);
  expect(await findings({ PodDisruptionBudget: 'forbidden' })).toEqual([]);
  expect(await findings({ PodDisruptionBudget: [OWN, budget('all', {})] })).toMatchObject([
    {
      code: 'BudgetsOverlap',
      evidence: ['The budgets all and events-broker select events-2.'],
      remedies: [{ command: 'kubectl -n shop edit pdb/all' }, { command: 'kubectl -n shop delete pdb/all' }],
    },
  ]);
  const blocked = { status: 'False', reason: 'RollBlocked', message: DENIED };
  const status = { ...CLUSTER.status, conditions: ['Ready', 'UpToDate'].map((type) => ({ type, ...blocked })) };
  expect(await findings({ Cluster: [{ ...CLUSTER, status }] }, [{ code: 'ClusterNotReady' }])).toMatchObject([
    { code: 'RollBlocked', evidence: [`The operator says: ${DENIED}`] },
  ]);
});
