import { expect, test } from 'vitest';
import { isPodReady, isReady, sidecarTrouble, whyNotReady } from '../../../operator/cluster/pod-state.ts';
import { isIdle, judgeEviction } from '../../../operator/eviction/judge.ts';
import { broker, pod, withSidecar } from './fixtures.ts';

const UP = { answer: { mayStop: true }, brokers: [broker(0), broker(1), broker(2)] };
const NO_IMAGE = { state: { waiting: { reason: 'ImagePullBackOff' } } };

test('a broker serves beside a sidecar that never started, though its Pod is Pending', () => {
  const serving = withSidecar(pod(0), NO_IMAGE, 'Pending');
  expect([isReady(serving), isPodReady(serving), isIdle(serving)]).toEqual([true, false, false]);
  expect(whyNotReady(serving)).toBe('sidecar a: ImagePullBackOff');
  expect(judgeEviction(serving, [serving], { failure: 'silence' }).mayStop).toBe(false);
});

test("a ready sidecar does not make a broker ready, nor do a lost node's last words", () => {
  expect(isReady(withSidecar(pod(0, 'unready'), { ready: true }))).toBe(false);
  const lost = withSidecar(pod(0), { ready: true });
  lost.status.conditions = [{ type: 'Ready', status: 'False' }];
  expect(isReady(lost)).toBe(false);
});

test('of Pods that the budget would all let go, only one may', () => {
  const pods = [pod(0), withSidecar(pod(1)), withSidecar(pod(2))];
  expect(pods.map((each) => judgeEviction(each, pods, UP).mayStop)).toEqual([false, false, true]);
  const going = [pod(0, 'terminating'), ...pods.slice(1)];
  expect(judgeEviction(pods[2], going, UP).mayStop).toBe(false);
});

test('a sidecar that has crashed counts only once it has stayed up', () => {
  const restarted = withSidecar(pod(0), {
    ready: true,
    restartCount: 2,
    state: { running: { startedAt: new Date(0).toISOString() } },
  });
  expect([5000, 31_000].map((nowMs) => sidecarTrouble(restarted, nowMs))).toEqual([
    'sidecar a: just restarted',
    undefined,
  ]);
});

test('the init container that holds a broker up is named, and no sidecar that runs before it', () => {
  const waiting = pod(0, 'pending');
  waiting.spec.initContainers = [{ name: 'proxy', restartPolicy: 'Always' }, { name: 'done' }, { name: 'prepare' }];
  waiting.status.containerStatuses = [{ name: 'broker', state: { waiting: { reason: 'PodInitializing' } } }];
  waiting.status.initContainerStatuses = [
    { name: 'proxy', started: true, ready: false },
    { name: 'done', ready: true },
    { name: 'prepare', state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState: { terminated: { exitCode: 3 } } },
  ];
  expect(whyNotReady(waiting)).toBe('init container prepare: CrashLoopBackOff, last exit code 3');
});

test("a variable's missing Secret is named", () => {
  const waiting = pod(0, 'pending');
  const state = { waiting: { reason: 'CreateContainerConfigError', message: 'secret "key" not found' } };
  waiting.status.containerStatuses = [{ name: 'broker', state }];
  expect(whyNotReady(waiting)).toBe('CreateContainerConfigError: secret "key" not found');
});
