import { LOG_LEVELS } from '../host/log-level.ts';
import { BALANCE_SETTINGS } from './balance-settings.ts';
import { CONNECTION_RATE_SETTING } from './connection-rate.ts';
import { GROUP_SETTINGS } from './group-settings.ts';
import { HEALING_SETTINGS } from './healing-settings.ts';
import { LIMIT_SETTINGS } from './limit-settings.ts';
import { listenerList } from './listeners.ts';
import { METRIC_SETTINGS } from './metric-settings.ts';
import { SECURITY_SETTINGS } from './security-settings.ts';
import type { Setting, Settings } from './setting.ts';
import { ALL_TOPIC_SETTINGS, TOPIC_SETTINGS } from './topic-settings.ts';
import { TRANSACTION_SETTINGS } from './transaction-settings.ts';
import {
  capped,
  flag,
  int,
  LONG_MAX,
  listOf,
  long,
  matching,
  NEGATIVE,
  oneOf,
  orMinusOne,
  period,
  plainText,
  type ValueType,
  withAliases,
} from './value-types.ts';

const MIB = 1024 * 1024;
const HOUR_MS = 3_600_000;
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
const dnsLabel = matching(DNS_LABEL, 'up to 63 lower-case letters, digits and inner dashes');

/** Read at start. */
export const STATIC_BROKER_SETTINGS = {
  ...GROUP_SETTINGS,
  ...TRANSACTION_SETTINGS,
  ...LIMIT_SETTINGS,
  ...METRIC_SETTINGS,
  ...SECURITY_SETTINGS,
  ...BALANCE_SETTINGS,
  'admin.token.file': {
    type: plainText,
    default: null,
    doc: 'The file that holds the bearer token for /v1. Unset, the broker makes admin.token in its log directory.',
  },
  'advertised.listeners': {
    type: listenerList,
    default: '',
    doc: 'Where clients and peers are told to connect. A listener that is left out advertises its bound address.',
  },
  'auto.create.topics.enable': {
    type: flag,
    default: 'true',
    doc: 'Whether a client may create a topic by asking for its metadata.',
  },
  'auto.leader.rebalance.enable': {
    type: flag,
    default: 'true',
    doc: "Whether leadership returns by itself to each partition's first replica.",
  },
  'broker.heartbeat.interval.ms': {
    type: int(1),
    default: '200',
    doc: 'How often a broker reports to the controller.',
  },
  'broker.node.name': {
    type: plainText,
    default: null,
    doc: "The machine that the broker runs on. A partition's replicas are kept on different ones. On Kubernetes it is the Pod's node.",
  },
  'broker.rack': {
    type: plainText,
    default: null,
    doc: "The broker's zone. A partition's replicas are spread over zones.",
  },
  'broker.session.timeout.ms': {
    type: int(1),
    default: '2000',
    doc: 'The silence after which a broker, a follower or the controller counts as lost, unless it is only busy. Failovers in quick succession lengthen it for a while.',
  },
  'cluster.broker.ids': {
    type: listOf(int(0), 'broker ids, with commas between them'),
    default: '',
    doc: 'The ids of the brokers that cluster.brokers counts, if they do not go from 0 without a gap.',
  },
  'cluster.brokers': {
    type: int(1, 1000),
    default: '1',
    doc: 'How many brokers, with ids from 0, must report before a new cluster forms. A lone broker, with store.type=file, may have any id.',
  },
  'cluster.name': {
    type: dnsLabel,
    default: 'tidemark',
    doc: "Names the cluster's Lease and ClusterState objects.",
  },
  'cluster.secret.file': {
    type: plainText,
    default: null,
    doc: 'The file that holds the secret which brokers prove to each other. Only a lone broker runs without one.',
  },
  'controlled.shutdown.timeout.ms': {
    type: int(0),
    default: '5000',
    doc: 'How long a stopping broker tries to hand over its leaderships.',
  },
  'default.replication.factor': {
    type: int(1, 32767),
    default: null,
    doc: 'The replicas of a topic that names no count. Unset, it is 3, or the number of brokers if that is less.',
  },
  'delete.topic.enable': { type: flag, default: 'true', doc: 'Whether topics may be deleted.' },
  'fetch.max.bytes': {
    type: int(1024),
    default: String(55 * MIB),
    doc: 'The most that one fetch returns to a client. A larger first batch is still returned.',
  },
  'leader.imbalance.check.interval.seconds': {
    type: period(1000),
    default: '300',
    doc: 'How often the controller looks for leaderships to return to their first replica. A broker that has been away gets its own back sooner.',
  },
  listeners: {
    type: listenerList,
    default: 'CLIENT://127.0.0.1:9092,PEER://127.0.0.1:9091,ADMIN://127.0.0.1:9644',
    doc: 'Where the broker listens. PEER serves other brokers and ADMIN serves HTTP; each keeps its default if left out. Every other name serves Kafka clients. Port 0 picks a free port.',
  },
  'background.work.percent': {
    type: int(1, 100),
    default: '25',
    doc: 'While a broker takes writes, the share of the time for each follower that catches up and each consumer that reads from the disk. Compaction gets half as much. All take more if they need it to outrun the writes.',
  },
  'log.cleaner.backoff.ms': {
    type: period(),
    default: '15000',
    doc: 'How long compaction rests between looks at the logs.',
  },
  'log.cleaner.dedupe.buffer.size': {
    type: capped(1024),
    describedAs: 'long',
    default: String(32 * MIB),
    doc: 'The most memory for the keys of one compaction pass, at 27 bytes a key. More keys take more passes.',
  },
  'log.dirs': {
    type: matching(/^[^,\p{Cc}]+$/u, 'one directory, with no comma in its path'),
    describedAs: 'list',
    default: 'tidemark-logs',
    doc: 'The directory that holds the partitions.',
  },
  'log.level': {
    type: oneOf(...LOG_LEVELS),
    default: 'info',
    doc: 'The least severe messages that the broker prints. `tidemark log-level` and the operator change it without a restart.',
  },
  'log.max.open.files': {
    type: int(8),
    default: '1000',
    doc: 'The most log files that stay open, if `ulimit -n` allows as many. The least recently used are closed.',
  },
  'log.reserved.bytes': {
    type: long(0),
    default: String(64 * MIB),
    doc: 'The free space on the volume below which writes are refused.',
  },
  'log.retention.check.interval.ms': {
    type: period(),
    default: '300000',
    doc: 'How often logs are checked for segments past their retention.',
  },
  'log.scrub.bytes.per.second': {
    type: long(0),
    default: String(8 * MIB),
    doc: 'How fast logs are read in the background to find damage, after a start and then weekly. 0 turns that off.',
  },
  'log.write.behind.bytes': {
    type: long(0),
    default: String(4 * MIB),
    doc: 'A log is synced in the background once this much of it is unsynced. No write waits for that. 0 turns it off.',
  },
  'max.incremental.fetch.session.cache.slots': {
    type: int(0),
    default: '1000',
    doc: 'The most fetch sessions that a broker keeps. A consumer without one lists all its partitions in each fetch.',
  },
  'max.partitions': { type: int(1), default: '200000', doc: 'The most partitions in the cluster, over all topics.' },
  'node.id': { type: int(0), default: '0', doc: "The broker's id." },
  'num.partitions': { type: int(1), default: '1', doc: 'The partitions of a topic that names no count.' },
  'pid.file': { type: plainText, default: null, doc: 'A file to which the broker writes its process id.' },
  'producer.id.expiration.ms': {
    type: int(1),
    default: '86400000',
    doc: "How long a partition remembers an idle producer's sequence numbers.",
  },
  'replica.fetch.max.bytes': {
    type: int(1),
    default: String(MIB),
    doc: 'The most that a follower fetches of one partition at a time. A larger first batch is still fetched.',
  },
  'replica.fetch.response.max.bytes': {
    type: int(1),
    default: String(10 * MIB),
    doc: 'The most that a follower fetches from one leader at a time.',
  },
  'replica.lag.time.max.ms': {
    type: period(),
    default: '30000',
    doc: 'A follower that fetches but has not caught up for this long leaves the ISR.',
  },
  'replica.selector.class': {
    type: oneOf('org.apache.kafka.common.replica.RackAwareReplicaSelector'),
    default: null,
    doc: "If set, a consumer is sent to an in-sync replica whose broker.rack is the consumer's client.rack.",
  },
  'store.namespace': {
    type: dnsLabel,
    default: null,
    doc: "The Kubernetes namespace of the cluster's objects. Unset, it is the Pod's own.",
  },
  'store.type': {
    type: oneOf('file', 'http', 'kubernetes'),
    default: 'file',
    doc: "Where metadata is kept: in a lone broker's log directory, by the supervisor of tidemark dev, or in Kubernetes.",
  },
  'store.url': {
    type: matching(/^https?:\/\/([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?\/?$/, 'an http or https URL with no path'),
    default: null,
    doc: "The address of the supervisor, or of the Kubernetes API server in place of the Pod's own.",
  },
} satisfies Settings;

/** May also be changed while the cluster runs. */
export const DYNAMIC_BROKER_SETTINGS = {
  ...HEALING_SETTINGS,
  'broker.probation.enable': {
    type: flag,
    default: 'true',
    doc: 'Whether a broker that is slow, flapping or out of space is put on probation. Turning it off ends all probations. Set at run time for one broker, it holds for that broker alone.',
  },
  'follower.replication.throttled.rate': {
    type: long(1),
    default: LONG_MAX,
    doc: "The bytes a second that a broker fetches for the replicas in topics' follower.replication.throttled.replicas.",
  },
  'group.stall.timeout.ms': {
    type: int(1),
    default: '120000',
    doc: 'How long a consumer group may try in vain to get past a record, or go on rebalancing, before the metrics and doctor say so. The group itself is left alone.',
  },
  'leader.replication.throttled.rate': {
    type: long(1),
    default: LONG_MAX,
    doc: "The bytes a second that a broker serves from the replicas in topics' leader.replication.throttled.replicas.",
  },
  'max.connection.creation.rate': CONNECTION_RATE_SETTING,
  'reassignment.bytes.per.second': {
    type: long(1),
    default: String(64 * MIB),
    doc: 'What a broker sends to the new replicas of partitions that are being moved, on top of what those partitions take in.',
  },
} satisfies Settings;

/** A broker setting that gives the default of a topic setting. */
export interface TopicDefaultSetting extends Setting {
  readonly topicKey: string;
  /** Its unit, where that is coarser than the topic setting's milliseconds. */
  readonly unitMs?: number;
}

function coarser(
  topicKey: string,
  type: ValueType<number>,
  fallback: string | null,
  unitMs: number,
  finerKey: string,
): TopicDefaultSetting {
  return { type, default: fallback, topicKey, unitMs, doc: `Gives ${topicKey}, unless ${finerKey} is set.` };
}

/** As in Kafka, any negative number is no limit, and 0 is refused: as a default it would empty every topic. */
function retentionIn(type: ValueType<number>): ValueType<number> {
  const expected = 'a whole number of at least 1, or -1 for no limit';
  return withAliases(orMinusOne(type, expected), expected, NEGATIVE, '-1');
}

/** Of several for one topic setting, the first that is set wins. */
export const TOPIC_DEFAULT_SETTINGS: Readonly<Record<string, TopicDefaultSetting>> = {
  ...Object.fromEntries(
    Object.entries(ALL_TOPIC_SETTINGS).flatMap(([topicKey, { brokerKey, ...setting }]) =>
      brokerKey === undefined ? [] : [[brokerKey, { ...setting, topicKey }]],
    ),
  ),
  'log.retention.ms': { ...TOPIC_SETTINGS['retention.ms'], type: retentionIn(long(1)), topicKey: 'retention.ms' },
  'log.retention.minutes': coarser('retention.ms', retentionIn(int(1)), null, 60_000, 'log.retention.ms'),
  'log.retention.hours': coarser(
    'retention.ms',
    retentionIn(int(1)),
    '168',
    HOUR_MS,
    'log.retention.ms or log.retention.minutes',
  ),
  'log.roll.hours': coarser('segment.ms', int(1), '168', HOUR_MS, 'log.roll.ms'),
};

function inert(type: ValueType<unknown>, fallback: string, doc: string): Setting {
  return { type, default: fallback, doc };
}

const ONE_LOOP = 'One event loop does the work.';
const NO_GROUP_SETTINGS = 'It bounds a setting of a single group, and groups have none here.';
const KERNEL_BUFFERS = 'The kernel sizes socket buffers.';

/** Accepted without effect, so that settings carried over from Kafka do not stop a broker. The defaults are Kafka's. */
export const INERT_BROKER_SETTINGS: Settings = {
  'group.consumer.max.heartbeat.interval.ms': inert(int(1), '15000', NO_GROUP_SETTINGS),
  'group.consumer.max.session.timeout.ms': inert(int(1), '60000', NO_GROUP_SETTINGS),
  'group.consumer.min.heartbeat.interval.ms': inert(int(1), '5000', NO_GROUP_SETTINGS),
  'group.consumer.min.session.timeout.ms': inert(int(1), '45000', NO_GROUP_SETTINGS),
  'num.io.threads': inert(int(1), '8', ONE_LOOP),
  'num.network.threads': inert(int(1), '3', ONE_LOOP),
  'num.recovery.threads.per.data.dir': inert(int(1), '2', ONE_LOOP),
  'num.replica.fetchers': inert(int(1), '1', 'A broker has one fetcher for each leader.'),
  'replica.alter.log.dirs.io.max.bytes.per.second': inert(long(1), LONG_MAX, 'A broker has one log directory.'),
  'socket.receive.buffer.bytes': inert(int(-1), '102400', KERNEL_BUFFERS),
  'socket.send.buffer.bytes': inert(int(-1), '102400', KERNEL_BUFFERS),
};

export const ALL_BROKER_SETTINGS: Settings = {
  ...STATIC_BROKER_SETTINGS,
  ...DYNAMIC_BROKER_SETTINGS,
  ...TOPIC_DEFAULT_SETTINGS,
  ...INERT_BROKER_SETTINGS,
};

/** Those of the alterable keys that describe the cluster, rather than a tool's work in progress. */
export const CLUSTER_WIDE_KEYS: readonly string[] = [
  ...Object.keys(TOPIC_DEFAULT_SETTINGS),
  ...Object.keys(HEALING_SETTINGS),
  'broker.probation.enable',
  'group.stall.timeout.ms',
  'reassignment.bytes.per.second',
];

/** The keys that AlterConfigs takes for a broker. Kafka's reassignment tool sets and clears the last one. */
export const ALTERABLE_BROKER_KEYS: readonly string[] = [
  ...Object.keys(DYNAMIC_BROKER_SETTINGS),
  ...Object.keys(TOPIC_DEFAULT_SETTINGS),
  'replica.alter.log.dirs.io.max.bytes.per.second',
];
