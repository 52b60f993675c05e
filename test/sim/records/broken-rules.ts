import type { BrokenRule } from '../rules/broken-rule.ts';

export const BROKEN_RECORD_RULES: Record<string, BrokenRule> = {
  'watermark-stands-below-min-isr': {
    file: 'replication/leadership.ts',
    sound: 'state.isr.length < minIsr || log.failed',
    broken: 'log.failed',
    failure: 'unsafe candidate',
  },
  'proposed-addition-counts': {
    file: 'replication/leadership.ts',
    sound: 'if (this.proposal?.add.some(({ id }) => id === follower.id)) return true;',
    broken: 'if (this.proposal?.add.some(({ id }) => id === follower.id)) return false;',
    failure: 'unsafe candidate',
  },
  'proposed-removal-still-counts': {
    file: 'replication/leadership.ts',
    sound: 'if (this.replica.state.isr.includes(follower.id)) return true;',
    broken:
      'if (this.replica.state.isr.includes(follower.id)) return !this.proposal?.remove.some(({ id }) => id === follower.id);',
    failure: 'unsafe candidate',
  },
  'joiner-reaches-watermark-and-epoch': {
    file: 'replication/isr-rules.ts',
    sound: 'return follower.countedOffset >= log.highWatermark && follower.countedOffset >= leader.epochStartOffset;',
    broken: 'return true;',
    failure: 'unsafe candidate',
  },
  'divergence-by-epoch': {
    file: 'replication/served-slot.ts',
    sound: 'end.epoch < lastEpoch || end.endOffset < offset',
    broken: 'log.endOffset < offset',
    failure: 'lost write',
  },
  'no-watermark-from-divergence': {
    file: 'replication/follow.ts',
    sound: 'return { cut: log.truncateTo(offset) };',
    // The leader's watermark is at most where its epoch ends.
    broken: 'const cut = log.truncateTo(offset); log.raiseHighWatermark(log.endOffset); return { cut };',
    failure: 'unsafe candidate',
  },
  'unclean-restart-is-distrusted': {
    file: 'controller/decisions/brokers.ts',
    sound: 'known !== undefined && cleanEpoch === known.epoch',
    broken: 'true',
    failure: 'unsafe candidate',
  },
  'remembered-set-is-awaited': {
    file: 'controller/decisions/elect-leader.ts',
    sound: 'if (end === undefined) return undefined;',
    broken: 'if (end === undefined) continue;',
    failure: 'lost write',
  },
  'longest-remembered-log-wins': {
    file: 'controller/decisions/elect-leader.ts',
    sound: 'end.lastEpoch - furthest.lastEpoch || end.endOffset - furthest.endOffset',
    broken: '0',
    failure: 'lost write',
  },
  'controller-epoch-fence': {
    file: 'store/metadata-store.ts',
    sound: "if (verdict !== 'current') return verdict;",
    broken: 'this.#head = found;',
    failure: 'two histories',
  },
  'flush-before-counting': {
    file: 'replication/replica.ts',
    sound: "this.config['flush.messages'] === 1",
    broken: 'false',
    failure: 'unsafe candidate',
  },
  'retries-are-recognised': {
    file: 'log/partition-log.ts',
    sound: 'this.#refusal() ?? this.#content.producers.check(batch)',
    broken: 'this.#refusal()',
    failure: 'duplicate',
  },
  'every-replica-is-asked-before-a-loss': {
    file: 'replication/repair-verdict.ts',
    sound: "answers.some(({ kind }) => kind === 'unknown')",
    broken: 'false',
    failure: 'lost write',
  },
};
