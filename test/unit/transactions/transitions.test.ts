import { describe, expect, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { decodeState, encodeState } from '../../../broker/transactions/records.ts';
import { partitionsOf, type TransactionState } from '../../../broker/transactions/state.ts';
import {
  addPartitions,
  completed,
  endTransaction,
  initProducer,
  LAST_EPOCH,
  successorOf,
  timedOut,
  type Verdict,
} from '../../../broker/transactions/transitions.ts';

const { PRODUCER_FENCED, INVALID_PRODUCER_ID_MAPPING, INVALID_TXN_STATE, TRANSACTION_ABORTABLE } = ErrorCode;
const [FIRST_ID, SECOND_ID] = [7, 8];
const NOW = { wallMs: 5000, unusedProducerId: undefined };
const WITH_ID = { ...NOW, unusedProducerId: SECOND_ID };

const at = (producerEpoch: number, producerId = FIRST_ID) => ({ producerId, producerEpoch });
const refused = (errorCode: number) => ({ kind: 'refused', errorCode });

/** As the next coordinator would read it, so that no case leans on what the record does not keep. */
function stateOf(verdict: Verdict, kind = 'granted'): TransactionState {
  expect(verdict.kind).toBe(kind);
  const { key, value } = encodeState('id', verdict.state);
  return decodeState(key, value)[1];
}

const init = (state, claimed?, now = NOW) => initProducer(state, { claimed, timeoutMs: 100 }, now);
const add = (state, producer, partition = 0, verifyOnly = false, wallMs = 1000) =>
  addPartitions(state, { ...producer, partitions: [['a', partition]], verifyOnly }, wallMs);
const endV1 = (state, producer, commits) => endTransaction(state, { ...producer, commits, raisesEpoch: false }, NOW);
const endV2 = (state, producer, commits, now = NOW) =>
  endTransaction(state, { ...producer, commits, raisesEpoch: true }, now);

const idle = (epoch: number) => ({ ...stateOf(init(undefined, undefined, WITH_ID)), ...at(epoch) });
const open = (epoch: number) => stateOf(add(idle(epoch), at(epoch)));
const finish = (verdict: Verdict, kind?: string) => completed(stateOf(verdict, kind), NOW.wallMs);
const expired = (epoch: number) => completed(timedOut(open(epoch), NOW.wallMs), NOW.wallMs);

describe('starting a producer', () => {
  test('a new id needs a producer id, whoever the producer claims to be', () => {
    expect(init(undefined, at(3))).toEqual({ kind: 'needsProducerId' });
    expect(stateOf(init(undefined, at(3), WITH_ID))).toMatchObject({ ...at(0, SECOND_ID), status: 'Empty' });
  });

  test('a successor waits for the abort of what was open, and the first cannot come back', () => {
    const aborting = stateOf(init(open(3)), 'ending');
    expect(aborting).toMatchObject({ ...at(4), status: 'PrepareAbort' });
    expect(partitionsOf(aborting)).toEqual([['a', 0]]);
    expect(init(aborting)).toEqual({ kind: 'ending', state: aborting });
    const aborted = completed(aborting, NOW.wallMs);
    const taken = stateOf(init(aborted));
    expect(taken).toMatchObject({ ...at(5), status: 'Empty' });
    for (const state of [aborted, taken]) {
      for (const verdict of [
        init(state, at(3)),
        add(state, at(3)),
        endV1(state, at(3), true),
        endV2(state, at(3), false),
      ])
        expect(verdict).toEqual(refused(PRODUCER_FENCED));
    }
  });

  test('a repeated request to raise the epoch raises it once, and never aborts the next transaction', () => {
    const raised = stateOf(init(idle(3), at(3)));
    expect(raised).toMatchObject(at(4));
    expect(stateOf(init(raised, at(3)))).toMatchObject(at(4));
    expect(init(raised, at(2))).toEqual(refused(PRODUCER_FENCED));
    expect(init(stateOf(add(raised, at(4))), at(3))).toEqual(refused(PRODUCER_FENCED));
  });
});

describe('adding partitions', () => {
  test('the first starts the clock, and one that is there changes nothing', () => {
    const state = open(3);
    expect(add(state, at(3)).state).toBe(state);
    const grown = stateOf(add(state, at(3), 1, false, 2000));
    expect(grown).toMatchObject({ startedAtMs: 1000, updatedAtMs: 2000 });
    expect([state, grown].map((each) => partitionsOf(each).length)).toEqual([1, 2]);
  });

  test('a verification adds nothing', () => {
    expect(add(open(3), at(3), 0, true).kind).toBe('granted');
    expect(add(open(3), at(3), 1, true)).toEqual(refused(TRANSACTION_ABORTABLE));
    expect(add(finish(endV1(open(3), at(3), true)), at(3), 0, true)).toEqual(refused(TRANSACTION_ABORTABLE));
  });

  test('only the present producer may, once the last transaction has ended', () => {
    for (const epoch of [2, 4]) expect(add(open(3), at(epoch))).toEqual(refused(PRODUCER_FENCED));
    expect(add(open(3), at(3, 99))).toEqual(refused(INVALID_PRODUCER_ID_MAPPING));
    expect(add(undefined, at(3))).toEqual(refused(INVALID_PRODUCER_ID_MAPPING));
    expect(add(stateOf(endV1(open(3), at(3), true)), at(3)).kind).toBe('ending');
  });
});

describe.each([
  { version: 1, end: endV1, nextEpoch: 3 },
  { version: 2, end: endV2, nextEpoch: 4 },
])('ending in version $version', ({ end, nextEpoch }) => {
  test.each([true, false])('a decision (commit: %s) can be repeated, and never reversed', (commits) => {
    const ending = stateOf(end(open(3), at(3), commits));
    const status = commits ? 'PrepareCommit' : 'PrepareAbort';
    expect(ending).toMatchObject({ ...at(nextEpoch), status, startedAtMs: 1000 });
    for (const state of [ending, completed(ending, NOW.wallMs)]) {
      expect(end(state, at(3), commits).state).toBe(state);
      expect(end(state, at(3), !commits)).toEqual(refused(INVALID_TXN_STATE));
    }
  });

  test('what never began, or timed out, cannot commit', () => {
    expect(end(idle(3), at(3), true)).toEqual(refused(INVALID_TXN_STATE));
    expect(end(expired(3), at(3), true).kind).toBe('refused');
    expect(stateOf(init(expired(3), at(3)))).toMatchObject(at(4));
  });
});

test('only in version 2 can what never began be aborted', () => {
  expect(endV1(idle(3), at(3), false)).toEqual(refused(INVALID_TXN_STATE));
  expect(stateOf(endV2(idle(3), at(3), false))).toMatchObject({ ...at(4), startedAtMs: NOW.wallMs });
});

test('in version 2 a late end does not end the next transaction', () => {
  const next = stateOf(add(finish(endV2(open(3), at(3), true)), at(4)));
  for (const commits of [true, false]) expect(endV2(next, at(3), commits)).toEqual(refused(PRODUCER_FENCED));
});

describe('when the epochs run out', () => {
  const [last, renewed] = [at(LAST_EPOCH), at(0, SECOND_ID)];

  test('a start gives the last epoch, and then a new producer id, once', () => {
    expect(stateOf(init(idle(LAST_EPOCH - 1)))).toMatchObject(last);
    expect(init(idle(LAST_EPOCH), last)).toEqual({ kind: 'needsProducerId' });
    const state = stateOf(init(idle(LAST_EPOCH), last, WITH_ID));
    expect(state).toMatchObject(renewed);
    expect(stateOf(init(state, last))).toMatchObject(renewed);
  });

  test.each([true, false])("an end (commit: %s) marks the old producer's records, and names the new one", (commits) => {
    expect(endV2(open(LAST_EPOCH), last, commits)).toEqual({ kind: 'needsProducerId' });
    const ending = stateOf(endV2(open(LAST_EPOCH), last, commits, WITH_ID));
    expect(ending).toMatchObject(at(LAST_EPOCH + 1));
    expect(add(ending, renewed).kind).toBe('ending');
    const ended = completed(ending, NOW.wallMs);
    for (const state of [ending, ended]) expect(successorOf(stateOf(endV2(state, last, commits)))).toEqual(renewed);
    expect(add(ended, last)).toEqual(refused(PRODUCER_FENCED));
    expect(stateOf(add(ended, renewed))).toMatchObject({ ...renewed, status: 'Ongoing' });
  });

  test("after a timeout nobody is given the markers' epoch, or can write with it", () => {
    const state = expired(LAST_EPOCH);
    expect(state).toMatchObject(at(LAST_EPOCH + 1));
    for (const producer of [last, at(LAST_EPOCH + 1)]) {
      for (const verdict of [add(state, producer), endV1(state, producer, false), endV2(state, producer, false)])
        expect(verdict).toEqual(refused(PRODUCER_FENCED));
    }
    expect(stateOf(init(state, last, WITH_ID))).toMatchObject(renewed);
  });

  test('a successor aborts with the old producer id, and goes on with a new one', () => {
    const aborted = finish(init(open(LAST_EPOCH)), 'ending');
    expect(aborted).toMatchObject(at(LAST_EPOCH + 1));
    expect(stateOf(init(aborted, undefined, WITH_ID))).toMatchObject(renewed);
  });
});
