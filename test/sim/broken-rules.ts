import { readFileSync } from 'node:fs';
import { registerHooks } from 'node:module';
import { BROKEN_CLOCK_RULES } from './clocks/broken-rules.ts';
import { BROKEN_CONSUMER_PROTOCOL_RULES } from './groups/broken-rules.ts';

interface Breakage {
  readonly file: string;
  readonly sound: string;
  readonly broken: string;
  /** Where few seeds catch it, the tests start their search at one that did. */
  readonly firstSeed?: number;
}

/** Each takes one safety rule out of the source as it is loaded, to show that the simulator notices. */
export const BROKEN_RULES: Record<string, Breakage> = {
  'watermark-stands-below-min-isr': {
    file: 'replication/leadership.ts',
    sound: 'state.isr.length < minIsr || log.failed',
    broken: 'log.failed',
  },
  'proposed-addition-counts': {
    file: 'replication/leadership.ts',
    sound: 'if (this.proposal?.add.some(({ id }) => id === follower.id)) return true;',
    broken: 'if (this.proposal?.add.some(({ id }) => id === follower.id)) return false;',
  },
  'proposed-removal-still-counts': {
    file: 'replication/leadership.ts',
    sound: 'if (this.replica.state.isr.includes(follower.id)) return true;',
    broken:
      'if (this.replica.state.isr.includes(follower.id)) return !this.proposal?.remove.some(({ id }) => id === follower.id);',
  },
  'joiner-reaches-watermark-and-epoch': {
    file: 'replication/isr-rules.ts',
    sound: 'return follower.countedOffset >= log.highWatermark && follower.countedOffset >= leader.epochStartOffset;',
    broken: 'return true;',
  },
  'divergence-by-epoch': {
    file: 'replication/served-slot.ts',
    sound: 'end.epoch < lastEpoch || end.endOffset < offset',
    broken: 'log.endOffset < offset',
  },
  'no-watermark-from-divergence': {
    file: 'replication/follow.ts',
    sound: 'return { cut: log.truncateTo(offset) };',
    // The leader's watermark is at most where its epoch ends.
    broken: 'const cut = log.truncateTo(offset); log.highWatermark = log.endOffset; return { cut };',
    firstSeed: 243,
  },
  'unclean-restart-is-distrusted': {
    file: 'controller/decisions/brokers.ts',
    sound: 'known !== undefined && cleanEpoch === known.epoch',
    broken: 'true',
  },
  'remembered-set-is-awaited': {
    file: 'controller/decisions/elect-leader.ts',
    sound: 'if (end === undefined) return undefined;',
    broken: 'if (end === undefined) continue;',
  },
  'longest-remembered-log-wins': {
    file: 'controller/decisions/elect-leader.ts',
    sound: 'end.lastEpoch - furthest.lastEpoch || end.endOffset - furthest.endOffset',
    broken: '0',
  },
  'controller-epoch-fence': {
    file: 'store/metadata-store.ts',
    sound: "if (standing !== 'current') return standing;",
    broken: 'this.#head = found;',
  },
  'flush-before-counting': {
    file: 'replication/replica.ts',
    sound: "this.config['flush.messages'] === 1",
    broken: 'false',
  },
  'retries-are-recognised': {
    file: 'log/partition-log.ts',
    sound: 'this.#refusal() ?? this.#content.producers.check(batch)',
    broken: 'this.#refusal()',
  },
  'every-replica-is-asked-before-a-loss': {
    file: 'replication/repair-verdict.ts',
    sound: "answers.some(({ kind }) => kind === 'unknown')",
    broken: 'false',
  },
};

/** The same for the workload of consumer groups. */
export const BROKEN_GROUP_RULES: Record<string, Breakage> = {
  ...BROKEN_CONSUMER_PROTOCOL_RULES,
  'commit-awaits-acknowledgement': {
    file: 'coordination/coordinator.ts',
    sound: 'await shard.journal.acknowledged()',
    broken: 'ErrorCode.NONE',
  },
  'assignment-awaits-acknowledgement': {
    file: 'groups/group-table.ts',
    sound: 'errorCode === ErrorCode.NONE ? journal.acknowledged() : Promise.resolve(errorCode)',
    broken: 'Promise.resolve(errorCode)',
    firstSeed: 164,
  },
  'coordinator-loads-the-whole-log': {
    file: 'coordination/read-state.ts',
    sound: 'endOffset: log.endOffset',
    broken: 'endOffset: log.highWatermark',
  },
  'former-members-are-fenced': {
    file: 'groups/group-table.ts',
    sound: 'known?.membership.admitCommit(claim, producer !== undefined) ?? ErrorCode.NONE',
    broken: 'ErrorCode.NONE',
  },
};

/** The same for the workload of transactions. */
export const BROKEN_TRANSACTION_RULES: Record<string, Breakage> = {
  'earlier-epochs-are-fenced': {
    file: 'transactions/transitions.ts',
    sound: 'isSame(producer, state) && producer.producerEpoch <= LAST_EPOCH',
    broken: 'producer.producerId === state.producerId',
  },
  'markers-follow-the-decision': {
    file: 'transactions/transaction-table.ts',
    sound: '(await this.#journal.acknowledged()) !== ErrorCode.NONE',
    broken: 'false',
  },
  'completion-follows-the-markers': {
    file: 'transactions/markers.ts',
    sound: '(await endAcknowledged(replica, context.host.clock, timeoutMs)) === ErrorCode.NONE',
    broken: 'true',
  },
  'first-writes-are-verified': {
    file: 'api/produce/admissions.ts',
    sound: '!hasOpenTransaction(log.producer(producerIdOf(batch)), producerEpochOf(batch))',
    broken: 'false',
  },
  'readers-stop-at-open-transactions': {
    file: 'log/log-content.ts',
    sound: 'Math.min(this.highWatermark, this.producers.firstUnstableOffset)',
    broken: 'this.highWatermark',
  },
};

/** Call it before the broker is imported. */
export function breakRule(name: string): void {
  const rules: Record<string, Breakage> = {
    ...BROKEN_RULES,
    ...BROKEN_CLOCK_RULES,
    ...BROKEN_GROUP_RULES,
    ...BROKEN_TRANSACTION_RULES,
  };
  const rule = rules[name];
  if (rule === undefined) throw new Error(`there is no rule ${name}; there are ${Object.keys(rules).join(', ')}`);
  const target = new URL(`../../broker/${rule.file}`, import.meta.url);
  const source = readFileSync(target, 'utf8');
  if (source.split(rule.sound).length !== 2) throw new Error(`${rule.file} does not hold this once: ${rule.sound}`);
  registerHooks({
    load: (url, context, next) => {
      const loaded = next(url, context);
      return url === target.href ? { ...loaded, source: source.replace(rule.sound, rule.broken) } : loaded;
    },
  });
}
