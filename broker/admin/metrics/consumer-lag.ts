import type { Group } from '../../groups/group.ts';
import type { WithGroups } from '../../groups/part.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import type { WithCalls } from '../../peer/part.ts';
import { coordinatedGroups, type GroupLag, groupLags } from '../group-lag.ts';
import type { Page } from './page.ts';
import { type PartitionSeries, servesPartition } from './partition-series.ts';
import { Tally } from './tally.ts';
import { inTurns } from './turns.ts';

const OFFSETS_PER_QUESTION = 2000;

/** The lag of the groups that this broker coordinates. It waits for other leaders, but not for a frozen one. */
export async function writeConsumerLag(
  page: Page,
  broker: BasicContext & WithCalls & WithGroups,
  series: PartitionSeries,
): Promise<void> {
  const answers: Promise<GroupLag[]>[] = [];
  await inTurns(ask(broker, answers));
  for (const lags of await Promise.all(answers)) await inTurns(write(page, lags, series));
}

function* ask(broker: BasicContext & WithCalls & WithGroups, answers: Promise<GroupLag[]>[]): Generator<void> {
  let groups: [string, Group][] = [];
  let offsets = 0;
  for (const [id, group] of coordinatedGroups(broker)) {
    groups.push([id, group]);
    for (const partitions of group.offsets.byTopic.values()) offsets += partitions.size;
    if (offsets < OFFSETS_PER_QUESTION) continue;
    answers.push(groupLags(broker, groups));
    [groups, offsets] = [[], 0];
    yield;
  }
  answers.push(groupLags(broker, groups));
}

function* write(page: Page, lags: readonly GroupLag[], series: PartitionSeries): Generator<void> {
  const totals = new Map<string, Tally<string>>();
  for (const { group, topic, partition, records } of lags) {
    const byTopic = totals.get(group) ?? new Tally<string>();
    totals.set(group, byTopic);
    byTopic.add(topic, records ?? Number.NaN);
    if (records === undefined || !servesPartition(series, records > 0)) continue;
    yield page.add('tidemark_consumer_group_lag_records', [group, topic, partition], records);
  }
  for (const [group, byTopic] of totals) {
    for (const [topic, records] of byTopic) {
      // A sum that lacks a partition would look like a group that has caught up.
      if (!Number.isNaN(records)) yield page.add('tidemark_consumer_group_topic_lag_records', [group, topic], records);
    }
  }
}
