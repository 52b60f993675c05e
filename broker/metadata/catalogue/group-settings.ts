import type { Settings, ValuesOf } from './setting.ts';
import { INT_MAX, int, long, period } from './value-types.ts';

const MIB = 1024 * 1024;

/** The group coordinator's share of the broker settings that are read at start. */
export const GROUP_SETTINGS = {
  'group.initial.rebalance.delay.ms': {
    type: int(0),
    default: '3000',
    doc: "How long an empty group's first rebalance waits for further members.",
  },
  'group.max.session.timeout.ms': {
    type: int(1),
    default: '1800000',
    doc: 'The longest session timeout that a group member may ask for.',
  },
  'group.max.size': { type: int(1), default: String(INT_MAX), doc: 'The most members in one group.' },
  'group.min.session.timeout.ms': {
    type: int(1),
    default: '6000',
    doc: 'The shortest session timeout that a group member may ask for.',
  },
  'offset.metadata.max.bytes': {
    type: int(0),
    default: '4096',
    doc: 'The longest text that may be committed with an offset.',
  },
  'offsets.commit.timeout.ms': {
    type: int(1),
    default: '5000',
    doc: 'How long the coordinator waits for a write to __consumer_offsets to be replicated.',
  },
  'offsets.partition.max.state.bytes': {
    type: long(1024),
    default: String(32 * MIB),
    doc: 'About how much memory the groups of one partition of __consumer_offsets may take. Past it, new groups, members and offsets are refused.',
  },
  'offsets.retention.check.interval.ms': {
    type: period(),
    default: '600000',
    doc: 'How often expired offsets and abandoned groups are removed.',
  },
  'offsets.retention.minutes': {
    type: int(1),
    default: '10080',
    doc: 'How long offsets outlive the last member of their group, or their commit if no member subscribes to their topic.',
  },
  'offsets.topic.num.partitions': {
    type: int(1),
    default: '50',
    doc: 'The partitions with which __consumer_offsets is created.',
  },
  'offsets.topic.replication.factor': {
    type: int(1, 32767),
    default: null,
    doc: 'The replicas with which __consumer_offsets is created. Unset, it is 3, or the number of brokers if that is less.',
  },
  'offsets.topic.segment.bytes': {
    type: int(MIB),
    default: String(4 * MIB),
    doc: 'The segment size with which __consumer_offsets is created. Small segments are compacted sooner, so a new coordinator has less to read.',
  },
} satisfies Settings;

export type GroupConfig = ValuesOf<typeof GROUP_SETTINGS>;

export function groupSettingsProblem(config: GroupConfig): string | undefined {
  const { 'group.min.session.timeout.ms': minMs, 'group.max.session.timeout.ms': maxMs } = config;
  if (minMs <= maxMs) return undefined;
  return `Invalid value "${maxMs}" for group.max.session.timeout.ms: expected at least group.min.session.timeout.ms, which is ${minMs}.`;
}
