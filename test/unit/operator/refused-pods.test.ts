import { expect, test } from 'vitest';
import { KubeError } from '../../../kube/api.ts';
import { POD_MARKS } from '../../../operator/cluster/pod-state.ts';
import { findObstacle } from '../../../operator/cluster/pods/obstacles.ts';
import { checkNewPods } from '../../../operator/cluster/pods/refusal.ts';
import { pod } from './fixtures.ts';

const NAME = { namespace: 'shop', name: 'events' };
const QUOTA = new KubeError(403, 'pods "events-1" is forbidden: exceeded quota: small');

function statefulSet(revision: string, annotations = {}) {
  const template = { metadata: { annotations: { [POD_MARKS.revision]: revision } }, spec: { containers: [] } };
  return {
    metadata: { ...NAME, labels: { 'tidemark.dev/cluster': 'events' }, annotations },
    spec: { replicas: 2, template },
  };
}

/** `refusal` is for every Pod, or by revision. */
function apiThat(refusal: Error | Record<string, Error> | undefined, events: object[] = []) {
  const calls: string[] = [];
  return {
    calls,
    eventsOf: async () => events,
    patch: async () => void calls.push('patch'),
    tryApplying: async (_kind: string, _name: object, set: object) => set,
    async tryCreating(_kind: string, _namespace: string, { metadata }) {
      calls.push(`try ${metadata.name}`);
      const error = refusal instanceof Error ? refusal : refusal?.[metadata.annotations[POD_MARKS.revision]];
      if (error !== undefined) throw error;
    },
  };
}

const obstacle = (api: object, pods: object[], set = statefulSet('old')) =>
  findObstacle({ api, caches: { podsOf: () => pods, managedOf: () => [set] } }, NAME, 60_000);
const event = (reason: string, second: number, message = '') => ({
  reason,
  message,
  lastTimestamp: new Date(1000 * second).toISOString(),
});

test.each([
  ['a quota that counts the Pod twice', QUOTA],
  ['its name, which is in use', new KubeError(409, 'already exists')],
  ["the operator's own rights", new KubeError(403, 'User "a" cannot create resource "pods" in API group ""')],
])('a new spec is not held back for %s', async (_, refusal) => {
  const api = apiThat(refusal);
  await checkNewPods(api, statefulSet('old'), statefulSet('new'));
  expect(api.calls).toEqual(['try events-0']);
});

test.each([
  [403, 'failed quota: small: must specify limits.cpu for: shipper', 'Set resources'],
  [400, 'admission webhook "a" denied the request: no', 'suit that policy'],
  [500, 'failed calling webhook "a"', 'Mend or remove'],
])('a new spec is held back for %i %s', async (status, message, remedy) => {
  const checked = checkNewPods(
    apiThat({ new: new KubeError(status, message), old: QUOTA }),
    statefulSet('old'),
    statefulSet('new'),
  );
  await expect(checked).rejects.toThrow(new RegExp(`${message}\\. .*${remedy}`));
});

test.each([
  [400, 'admission webhook "a" denied the request: only controllers create Pods'],
  [422, "pods \"events-0\" is forbidden: ValidatingAdmissionPolicy 'a' with binding 'a' denied request: not you"],
  [400, 'admission webhook "a" does not support dry run'],
])('what may refuse only the operator holds back no spec, and explains no missing Pod: %i %s', async (status, says) => {
  const refusal = new KubeError(status, says);
  await checkNewPods(apiThat(refusal), statefulSet('old'), statefulSet('new'));
  expect(await obstacle(apiThat(refusal), [pod(0)])).toBeUndefined();
  const failed = event('FailedCreate', 5, 'admission webhook "b" denied the request: no such registry');
  expect((await obstacle(apiThat(refusal, [failed]), [pod(0)]))?.message).toContain(failed.message);
});

test("Kubernetes' own refusal holds back a spec even if it would refuse today's Pods too", async () => {
  const api = apiThat(new KubeError(403, 'pods "events-0" is forbidden: violates PodSecurity'));
  await expect(checkNewPods(api, statefulSet('old'), statefulSet('new'))).rejects.toThrow('violates PodSecurity');
});

test('a Pod is judged as a webhook on StatefulSets would leave it', async () => {
  const api = apiThat({ new: new KubeError(400, 'admission webhook "a" denied the request: use the mirror') });
  api.tryApplying = async () => statefulSet('mirrored');
  await checkNewPods(api, statefulSet('old'), statefulSet('new'));
  expect(api.calls).toEqual(['try events-0', 'try events-0']);
});

test('nothing is asked while the Pods are there and as they should be', async () => {
  const api = apiThat(QUOTA);
  await checkNewPods(api, statefulSet('old'), statefulSet('old'));
  expect([await obstacle(api, [pod(0), pod(1)]), api.calls]).toEqual([undefined, []]);
});

test('a missing Pod is explained by what would refuse it now, rather than by an old Event', async () => {
  const verdict = await obstacle(apiThat(QUOTA, [event('FailedCreate', 1, 'forbidden: before')]), [pod(0)]);
  expect(verdict).toMatchObject({
    reason: 'PodsRefused',
    message: expect.stringMatching(/create events-1: .*quota: small\. Raise/),
  });
});

test("the controller's own refusal counts until it succeeds, and it is asked to try again now and then", async () => {
  const failed = event('FailedCreate', 5, 'persistentvolumeclaims "data-events-1" is forbidden: exceeded quota');
  const api = apiThat(undefined, [event('SuccessfulCreate', 4), failed]);
  expect((await obstacle(api, [pod(0)]))?.message).toContain(failed.message);
  await obstacle(api, [pod(0)], statefulSet('old', { 'tidemark.dev/retried': new Date(55_000).toISOString() }));
  expect(api.calls).toEqual(['try events-1', 'patch', 'try events-1']);
  expect(await obstacle(apiThat(undefined, [failed, event('SuccessfulCreate', 6)]), [pod(0)])).toBeUndefined();
});
