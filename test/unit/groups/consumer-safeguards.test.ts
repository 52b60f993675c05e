import { describe, expect, test } from 'vitest';
import { readSubscription } from '../../../broker/groups/consumer/embedded-protocol.ts';
import { BLANK_PROFILE } from '../../../broker/groups/consumer/heartbeat.ts';
import { decodeRecord, encodeRecord } from '../../../broker/groups/records.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { ConsumerHarness, TestMember } from './consumer-harness.ts';
import { GROUP, NO_MEMBER } from './harness.ts';

const names = (length: number) => Array.from({ length }, (_, index) => index.toString(36));
const topicsCalled = (all: string[]) => Object.fromEntries(all.map((name) => [name, 1]));
const tooLarge = (words: string) => ({
  errorCode: ErrorCode.GROUP_MAX_SIZE_REACHED,
  message: expect.stringContaining(words),
});
/** Among `FILLERS`, its scan takes several turns. */
const slowly = (pattern: string) => ({ topics: [], pattern: `x{0,1000}(${pattern})` });
const FILLERS = topicsCalled(names(200).map((name) => `filler-${name}`));
const NO_SECRETS = { may: (_: string, __: string, name: string) => name !== 'secret' };

test("a stored member loads however many topics it names, but a client's bytes are held to a request's limits", () => {
  const value = { ...BLANK_PROFILE, topics: names(150_000) };
  const stored = encodeRecord({ kind: 'consumer', groupId: GROUP, part: 'profile', name: 'a', value });
  expect(decodeRecord(stored.key, stored.value)).toHaveProperty('value.topics.length', 150_000);
  const ofClient = Buffer.concat([Buffer.of(0, 0, 0, 2, 0, 0), Buffer.alloc(2 * 0x20000 + 4)]);
  expect(readSubscription(ofClient)?.topics.length).toBeUndefined();
});

describe('offsets', () => {
  test("a refused first member leaves an open transaction's alone", () => {
    const h = new ConsumerHarness({ 'group.consumer.max.regexes': '0' });
    h.table.commit(GROUP, NO_MEMBER, [h.offset('orders', 7)], { producerId: 1, producerEpoch: 0, admittedAt: [0, 0] });
    expect(new TestMember(h, 'a', { pattern: 'refused' }).beat()).toMatchObject(tooLarge('max.regexes'));
    h.table.endTransaction(1, true);
    expect(h.offsets()).toEqual({ orders: 7 });
  });

  test.each([
    ['orders', { orders: 7 }],
    ['nothing', {}],
  ])('none expires or is deleted until the expression %s is resolved', async (pattern, left) => {
    const h = new ConsumerHarness({ 'offsets.retention.minutes': '1' });
    h.setTopics({ orders: 1, ...FILLERS });
    h.table.commit(GROUP, NO_MEMBER, [h.offset('orders', 7)]);
    await h.pass(61_000);
    const a = h.member('a', slowly(pattern));
    await h.pass();
    h.table.removeExpired();
    h.table.deleteOffsets(GROUP, new Map([['orders', new Set([0])]]));
    expect([h.membership?.state, h.offsets()]).toEqual(['Stable', { orders: 7 }]);
    h.settle(a);
    h.table.removeExpired();
    expect(h.offsets()).toEqual(left);
  });
});

describe('rights', () => {
  test("they hold before a new coordinator's first scan has ended", async () => {
    const h = new ConsumerHarness();
    h.setTopics({ open: 1, secret: 1, ...FILLERS });
    const [a, b] = [h.member('a', slowly('open|secret')), h.member('b', slowly('open|secret'), NO_SECRETS)];
    await h.pass();
    expect(h.settle(a, b)).toEqual([['secret/0'], ['open/0']]);
    a.beat({ epoch: -1 });
    h.failOver();
    expect(b.beat()).toEqual(['open/0']);
  });
});
