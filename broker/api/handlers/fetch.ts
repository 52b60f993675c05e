import type { ElementOf, ResponseOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { Fetch } from '../../protocol/messages/fetch.ts';
import { fetchAccess } from '../access/record-rules.ts';
import { LeaderHints } from '../cluster-view.ts';
import type { FetchContext } from '../fetch/context.ts';
import { holdIfEmpty } from '../fetch/empty-answer.ts';
import { type FetchClient, type FetchPosition, fetchClientOf, positionsOf } from '../fetch/fetch-position.ts';
import type { FetchPlan, FetchRequest } from '../fetch/fetch-sessions.ts';
import { isMissing, whenWorthAnswering } from '../fetch/parked-fetch.ts';
import { readAnswer } from '../fetch/read-answer.ts';
import { isEmpty, type Part, releaseParts } from '../fetch/read-records.ts';
import { visitAll } from '../fetch/visit-all.ts';
import type { Call, Handler, Reply } from '../handler.ts';

type Response = ResponseOf<typeof Fetch>;
type PartitionResponse = ElementOf<ElementOf<Response, 'responses'>, 'partitions'>;

export const fetch: Handler<typeof Fetch, FetchContext> = {
  api: Fetch,
  access: fetchAccess,
  outlivesClient: true,
  handle,
};

/** Each pass over the partitions gives a promise only if they are many, and nothing is awaited that is there already. */
async function handle(request: FetchRequest, call: Call<FetchContext>): Promise<Reply<typeof Fetch>> {
  const client = fetchClientOf(request, call);
  const { maxWaitMs } = request;
  const fetchableBytes = call.quotas.fetchableBytes(call.clientId);
  const maxBytes = Math.min(request.maxBytes, call.context.config['fetch.max.bytes'], fetchableBytes);
  const minBytes = Math.min(request.minBytes, Math.max(1, maxBytes));
  const latestMs = call.context.host.clock.nowMs() + maxWaitMs;
  const limits = { minBytes, maxBytes, maxWaitMs, latestMs, isInterrupted: false, isDisconnected: false };
  call.onInterrupt = (cause) => {
    limits.isInterrupted = true;
    limits.isDisconnected ||= cause === 'disconnected';
  };
  const planned = call.context.fetchSessions.plan(request, client.topicsBy, call);
  const plan = planned instanceof Promise ? await planned : planned;
  if (typeof plan === 'number') return { errorCode: plan };
  let found = positionsOf(client, plan.targets);
  if (found instanceof Promise) found = await found;
  if (fetchableBytes === 0) return respond(client, plan, found, []);

  const parked = limits.isInterrupted ? undefined : whenWorthAnswering(client, found, limits);
  if (parked !== undefined) await parked;
  if (limits.isDisconnected) return null;
  if (parked !== undefined) found = positionsOf(client, plan.targets);
  let answer = await readAnswer(client, found instanceof Promise ? await found : found, limits);
  const held = maxWaitMs > 0 && !limits.isInterrupted ? holdIfEmpty(client, answer, limits) : undefined;
  if (held !== undefined) {
    releaseParts(answer);
    const isCutShort = await held;
    found = positionsOf(client, plan.targets);
    answer = await readAnswer(client, found instanceof Promise ? await found : found, limits);
    if (isCutShort && isEmpty(answer)) {
      releaseParts(answer);
      return respond(client, plan, answer.positions, []);
    }
  }
  return respond(client, plan, answer.positions, answer.parts);
}

function respond(
  client: FetchClient,
  plan: FetchPlan,
  positions: readonly FetchPosition[],
  parts: readonly (Part | undefined)[],
): Response | Promise<Response> {
  const { call, topicsBy, readsCommitted } = client;
  const hints = new LeaderHints(call);
  const responses: { topic: string; topicId: string; partitions: PartitionResponse[] }[] = [];
  let bytes = 0;
  const pending = visitAll(call, positions, (position, index) => {
    const { target } = position;
    const records = parts[index]?.slice;
    const isNews = noteTold(position) || records !== undefined;
    if (plan.incremental && !isNews) return;
    bytes += records?.length ?? 0;
    if (records !== undefined) call.context.fetchSessions.serveLast(plan.sessionId, target);
    if (records !== undefined && position.kind === 'readable') {
      call.context.traffic.onFetched(position.replica.log.id.topicId, records.length);
      position.replica.noteFetched(records.length);
      position.replica.fetchTrails.noteSent(position.replica, client, target.request.fetchOffset);
    }
    if (position.kind === 'redirected')
      position.replica.fetchTrails.noteRedirected(position.replica, client, target.request.fetchOffset);
    const partition =
      position.kind === 'refused'
        ? refusal(position, call.version, hints)
        : result(position, readsCommitted, parts[index]);
    const last = responses.at(-1);
    if (last?.[topicsBy === 'id' ? 'topicId' : 'topic'] === target.topic) last.partitions.push(partition);
    else responses.push({ topic: target.topic, topicId: target.topic, partitions: [partition] });
  });
  const conclude = (): Response => {
    const throttleTimeMs = call.quotas.charge('fetch', call.clientId, bytes);
    return { throttleTimeMs, sessionId: plan.sessionId, responses, nodeEndpoints: hints.endpoints };
  };
  return pending === undefined ? conclude() : pending.then(conclude);
}

/** Notes what the consumer now learns of the partition, and says whether it knew less. */
function noteTold(position: FetchPosition): boolean {
  const { target } = position;
  const highWatermark = position.kind === 'refused' ? -1 : position.replica.highWatermark;
  const logStartOffset = position.kind === 'refused' ? -1 : position.replica.log.startOffset;
  const stableOffset = position.kind === 'refused' ? -1 : position.replica.log.stableOffset;
  const changed =
    highWatermark !== target.toldHighWatermark ||
    stableOffset !== target.toldStableOffset ||
    logStartOffset !== target.toldLogStartOffset;
  target.toldHighWatermark = highWatermark;
  target.toldStableOffset = stableOffset;
  target.toldLogStartOffset = logStartOffset;
  return changed || position.kind !== 'readable';
}

function result(
  position: Exclude<FetchPosition, { kind: 'refused' }>,
  readsCommitted: boolean,
  part: Part | undefined,
): PartitionResponse {
  const { highWatermark, log } = position.replica;
  return {
    partitionIndex: position.target.request.partition,
    highWatermark,
    lastStableOffset: log.stableOffset,
    logStartOffset: log.startOffset,
    divergingEpoch: position.kind === 'diverged' ? position.end : undefined,
    abortedTransactions: readsCommitted ? (part?.aborted ?? []) : null,
    preferredReadReplica: position.kind === 'redirected' ? position.brokerId : -1,
    records: part?.slice,
  };
}

function refusal(
  position: Extract<FetchPosition, { kind: 'refused' }>,
  version: number,
  hints: LeaderHints,
): PartitionResponse {
  const { target, topicId, errorCode } = position;
  const { partition } = target.request;
  const hasMoved = errorCode === ErrorCode.NOT_LEADER_OR_FOLLOWER || errorCode === ErrorCode.FENCED_LEADER_EPOCH;
  const isUnknownToClient = errorCode === ErrorCode.KAFKA_STORAGE_ERROR && version <= 5;
  return {
    partitionIndex: partition,
    errorCode: isUnknownToClient ? ErrorCode.NOT_LEADER_OR_FOLLOWER : errorCode,
    highWatermark: -1,
    abortedTransactions: isMissing(position) ? [] : null,
    currentLeader: hasMoved && version >= 16 ? hints.leaderOf(topicId, partition) : undefined,
  };
}
