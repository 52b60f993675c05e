import type { Api } from '../../../broker/protocol/codec/schema.ts';
import { ask, ConnectionClosed, type Request } from '../../support/wire-client.ts';
import { WireTopic } from '../../support/wire-topic.ts';

/** Sends its requests to one broker, and notes what came back. It runs once against Kafka and once against us. */
export type Scenario = (side: Side) => Promise<void>;

/** Wording is our own, and so is all that names one broker or one moment. */
const IGNORED_FIELDS = ['errorMessage', 'batchIndexErrorMessage', 'documentation', 'clusterId', 'logDir', 'port'];
/** Of these, only whether they are set can agree. */
const OPAQUE_FIELDS: Record<string, unknown> = {
  topicId: 'AAAAAAAAAAAAAAAAAAAAAA',
  sessionId: 0,
  logAppendTimeMs: -1,
  totalBytes: -1,
  usableBytes: -1,
};
/** Kafka gives these lists in the order of a hash table. */
const UNORDERED_FIELDS = [
  'topics',
  'responses',
  'results',
  'partitions',
  'partitionResponses',
  'configs',
  'activeProducers',
  'replicaElectionResults',
  'partitionResult',
  'mechanisms',
  'resources',
  'acls',
  'matchingAcls',
  'entries',
  'entity',
  'values',
  'credentialInfos',
];

function comparable(value: unknown, field = ''): unknown {
  if (field in OPAQUE_FIELDS) return value === OPAQUE_FIELDS[field] ? value : 'set';
  if (Buffer.isBuffer(value)) return value.toString('hex');
  if (Array.isArray(value)) {
    const items = value.map((item) => comparable(item));
    return UNORDERED_FIELDS.includes(field) ? items.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)) : items;
  }
  if (typeof value !== 'object' || value === null) return value;
  // Whether a refused write is told the log's start depends on how far into Kafka it got.
  const ignored =
    'baseOffset' in value && value.baseOffset === -1 ? [...IGNORED_FIELDS, 'logStartOffset'] : IGNORED_FIELDS;
  const entries = Object.entries(value).filter(([name]) => !ignored.includes(name));
  return Object.fromEntries(entries.map(([name, item]) => [name, comparable(item, name)]));
}

function keyOf(item: unknown): string {
  return JSON.stringify({ ...(item as object), errorCode: undefined });
}

export class Side {
  readonly port: number;
  readonly logDirectory: string;
  readonly notes = new Map<string, unknown>();

  constructor(port: number, logDirectory: string) {
    this.port = port;
    this.logDirectory = logDirectory;
  }

  topic(name: string, config: Record<string, string | number> = {}, partitions = 1): Promise<WireTopic> {
    return WireTopic.create([this.port], name, { config, replicas: Array.from({ length: partitions }, () => [0]) });
  }

  get missingTopic(): WireTopic {
    return new WireTopic([this.port], 'missing', 'bm8tc3VjaC10b3BpYy1pZA');
  }

  async note(label: string, result: unknown): Promise<void> {
    if (this.notes.has(label)) throw new Error(`the label "${label}" is used twice`);
    try {
      this.notes.set(label, comparable(await result));
    } catch (error) {
      if (!(error instanceof ConnectionClosed)) throw error;
      this.notes.set(label, 'closed');
    }
  }

  ask<Of extends Api>(label: string, api: Of, request: Request<Of>, version?: number): Promise<void> {
    return this.note(label, ask(this.port, api, request, version));
  }
}

/** Kafka's broker learns of a change a moment after the answer. Changes arrive in order, so this waits for a later one. */
export async function settled(side: Side): Promise<void> {
  await side.topic(`settled-${crypto.randomUUID()}`);
}

/** Each place where two values differ, as `path: Kafka's -> ours`. */
export function differences(kafka: unknown, ours: unknown, path = ''): string[] {
  const isTree = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
  if (isTree(kafka) && isTree(ours) && kafka.length === ours.length) {
    const keys = new Set([...Object.keys(kafka), ...Object.keys(ours)]);
    return [...keys].flatMap((key) =>
      differences(kafka[key], ours[key], Array.isArray(kafka) ? `${path}[${key}]` : key),
    );
  }
  return kafka === ours ? [] : [`${path}: ${JSON.stringify(kafka)} -> ${JSON.stringify(ours)}`];
}
