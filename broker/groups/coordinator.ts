import { Coordinator } from '../coordination/coordinator.ts';
import type { Journal } from '../coordination/journal.ts';
import type { CoordinatorContext } from '../coordination/role.ts';
import { StateBudget } from '../coordination/state-budget.ts';
import type { MetadataDelta } from '../metadata/delta.ts';
import { OFFSETS_TOPIC } from '../metadata/topic-names.ts';
import { GroupTable, type TableJournal } from './group-table.ts';
import { newOffsetsTopic } from './offsets-topic.ts';
import { decodeRecord, encodeRecord } from './records.ts';

/** Coordinates the groups of each partition of __consumer_offsets that this broker leads. */
export class GroupCoordinator extends Coordinator<GroupTable> {
  readonly #context: CoordinatorContext;

  constructor(context: CoordinatorContext) {
    super(context, {
      topic: OFFSETS_TOPIC,
      writeTimeoutMs: context.config['offsets.commit.timeout.ms'],
      expiryIntervalMs: context.config['offsets.retention.check.interval.ms'],
      newTopic: () => newOffsetsTopic(context),
      newTable: (journal, partition) => newTable(context, journal, partition),
      load(table, { key, value, position: [, logOffset], openProducerId }): void {
        const record = decodeRecord(key, value);
        if (record === undefined) return;
        if (openProducerId === undefined) table.replay(record);
        else if (record.kind === 'offset') table.pending.add(openProducerId, record, logOffset);
      },
    });
    this.#context = context;
  }

  followMetadata({ topics }: MetadataDelta): void {
    this.followLeadership();
    if ([...topics.values()].every(({ after }) => after !== undefined)) return;
    this.#context.host.clock.soon(() => {
      for (const table of this.servingTables().values()) table.removeOffsetsOfDeletedTopics();
    });
  }
}

function newTable(context: CoordinatorContext, journal: Journal, partition: number): GroupTable {
  const budget = new StateBudget(context.config['offsets.partition.max.memory.bytes'], () =>
    context.limits.note('offsets.partition.max.memory.bytes', { partition }),
  );
  const encoding: TableJournal = {
    append: (records, producer) => journal.append(records.map(encodeRecord), producer),
    acknowledged: () => journal.acknowledged(),
    get maxBatchBytes(): number {
      return journal.maxBatchBytes;
    },
    get endOffset(): number {
      return journal.endOffset;
    },
  };
  return new GroupTable(context, encoding, budget);
}
