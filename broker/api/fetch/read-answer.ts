import type { FramePart } from '../../host/network.ts';
import type { ReadWithAborted } from '../../log/log.ts';
import { holdsNoRecord } from '../../log/reading/empty-batches.ts';
import { awaitLoads } from './cold-wait.ts';
import { readMessageSets } from './down-convert.ts';
import { type FetchClient, type FetchPosition, positionOf } from './fetch-position.ts';
import { readRecords } from './read-records.ts';

const FIRST_VERSION_WITH_BATCHES = 4;
/** After that many waits for the disk, the response goes with what is at hand. */
const MAX_LOAD_ROUNDS = 4;

export type Part = { readonly slice: FramePart; readonly aborted: ReadWithAborted['aborted'] };

export interface Answer {
  readonly positions: readonly FetchPosition[];
  /** By the index of the position. */
  readonly parts: readonly (Part | undefined)[];
  /** No part holds a record, and not because the disk is slow. */
  readonly isEmpty: boolean;
}

/** Reads what a fetch is to be answered with, in the format that the client knows. */
export async function readAnswer(
  client: FetchClient,
  first: readonly FetchPosition[],
  { maxBytes, latestMs }: { readonly maxBytes: number; readonly latestMs: number },
): Promise<Answer> {
  const { context, version } = client.call;
  let positions = first;
  if (version < FIRST_VERSION_WITH_BATCHES) {
    const sets = await readMessageSets(context, positions, maxBytes);
    const parts = sets.map((slice) => slice && { slice, aborted: [] });
    return { positions, parts, isEmpty: parts.every((part) => part === undefined) };
  }
  for (let round = 0; ; round++) {
    const reading = readRecords(positions, maxBytes, client.readsCommitted);
    const { parts, loads } = reading;
    const isEmpty = loads.length === 0 && parts.every((part) => part === undefined || holdsNoRecord(part.slice));
    if (loads.length === 0 || round === MAX_LOAD_ROUNDS) return { positions, parts, isEmpty };
    releaseParts(reading);
    await awaitLoads(context, reading, latestMs);
    positions = positions.map(({ target }) => positionOf(client, target));
  }
}

/** No slice is kept across a wait, in which its log could be truncated. */
export function releaseParts({ parts }: Pick<Answer, 'parts'>): void {
  for (const part of parts) if (part !== undefined && !Buffer.isBuffer(part.slice)) part.slice.release();
}
