import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createAuthority, issueCertificate } from '../../../operator/certificates/issue.ts';
import { isIdle, judgeEviction } from '../../../operator/eviction/judge.ts';
import { serveEvictionWebhook, type WebhookOptions } from '../../../operator/eviction/webhook.ts';
import { broker, pod } from './fixtures.ts';

const YES = { mayStop: true };
const UP = [broker(0), broker(1), broker(2)];

describe('the verdict', () => {
  test("is the controller's refusal, however well the Pods look", () => {
    const answer = { mayStop: false, reason: 't-0 waits for broker 2' };
    expect(judgeEviction(pod(0), [pod(0), pod(1), pod(2)], { answer, brokers: UP })).toEqual(answer);
    expect(judgeEviction(pod(0, 'unready'), [pod(0, 'unready'), pod(1)], { answer, brokers: UP })).toEqual(answer);
  });

  test.each([
    ['ready', YES],
    ['terminating', { mayStop: false, reason: 'brokers stop one at a time, so it waits for events-1 (terminating)' }],
    ['unready', { mayStop: false, reason: 'brokers stop one at a time, so it waits for events-1 (not ready)' }],
  ] as const)('on a broker that serves, while another is %s', (state, verdict) => {
    for (const own of [pod(0), pod(0, 'unready')]) {
      expect(judgeEviction(own, [own, pod(1, state), pod(2)], { answer: YES, brokers: UP })).toEqual(verdict);
    }
  });

  test('does not wait for a broker whose absence the controller has reckoned with', () => {
    const brokers = [broker(0), broker(1, { state: 'fenced' })];
    expect(judgeEviction(pod(0), [pod(0), pod(1, 'crashed'), pod(2, 'terminating')], { answer: YES, brokers })).toEqual(
      YES,
    );
  });

  test.each([
    ['is fenced', [broker(0, { state: 'fenced' })]],
    ['never registered', []],
    ['is in sync for nothing', [broker(0, { outOfSync: 6 })]],
  ])('lets a broker go that %s, whatever else is down', (_, own) => {
    const pods = [pod(0, 'unready'), pod(1, 'crashed'), pod(2, 'unready')];
    expect(judgeEviction(pods[0], pods, { answer: YES, brokers: [...own, broker(2)] })).toEqual(YES);
  });

  test('with nobody to ask, lets only those go that serve nobody', () => {
    const mayGo = (...pods: ReturnType<typeof pod>[]) => judgeEviction(pods[0], pods, { failure: 'silence' }).mayStop;
    expect([mayGo(pod(0), pod(1)), mayGo(pod(0, 'unready'), pod(1))]).toEqual([false, false]);
    expect([mayGo(pod(0, 'crashed'), pod(1)), mayGo(pod(0, 'unready'), pod(1, 'unready'))]).toEqual([true, true]);
    expect([pod(0), pod(0, 'pending'), pod(0, 'terminating')].map(isIdle)).toEqual([false, true, true]);
  });
});

describe('the webhook', () => {
  const REVIEW = JSON.stringify({ request: { uid: 'u', namespace: 'shop', name: 'events-0' } });

  async function start(mayEvict: WebhookOptions['mayEvict']) {
    const certificateFolder = mkdtempSync(join(tmpdir(), 'tidemark-webhook-'));
    onTestFinished(() => rmSync(certificateFolder, { recursive: true }));
    let ca = '';
    const renew = async (): Promise<void> => {
      const authority = await createAuthority('test');
      const { cert, key } = await issueCertificate(authority, { subject: 'CN=w', usage: 'server', hosts: ['w.svc'] });
      writeFileSync(join(certificateFolder, 'tls.crt'), cert);
      writeFileSync(join(certificateFolder, 'tls.key'), key);
      ca = authority.cert;
    };
    await renew();
    const log = pino({ level: 'silent' });
    const server = await serveEvictionWebhook({ port: 0, certificateFolder, mayEvict, log, answerWithinMs: 10 });
    onTestFinished(() => void server.close());
    const post = async (body: string, headers = {}): Promise<[number, string]> => {
      const { port } = server.address() as AddressInfo;
      const options = { host: '127.0.0.1', port, servername: 'w.svc', ca, method: 'POST', headers };
      const [response] = await once(request(options).end(body), 'response');
      return [response.statusCode, await text(response)];
    };
    return { renew, post, review: async () => JSON.parse((await post(REVIEW))[1]).response };
  }

  test('passes on a warning, and takes up a renewed certificate', async () => {
    const { renew, review } = await start(async () => ({ mayStop: true, warning: 't-0 has no replica to spare' }));
    await review();
    await renew();
    expect(await review()).toEqual({ uid: 'u', allowed: true, warnings: ['events-0: t-0 has no replica to spare.'] });
  });

  test.each([
    ['fails', () => Promise.reject(new Error('no route')), 'no route'],
    ['never ends', () => new Promise<never>(() => {}), 'no answer came in time'],
  ])('refuses, so that a drain tries again, if finding out %s', async (_, mayEvict, cause) => {
    const { review } = await start(mayEvict);
    const status = { code: 429, message: expect.stringContaining(cause) };
    expect(await review()).toMatchObject({ allowed: false, status });
  });

  test('turns away what is no review', async () => {
    const { post } = await start(async () => YES);
    for (const body of ['', '{', '{"request": {}}'])
      expect(await post(body)).toEqual([400, 'Expected an AdmissionReview.\n']);
    expect((await post('', { 'Content-Length': 2 ** 30 }))[0]).toBe(413);
  });
});
