import type { ElementOf } from '../../broker/protocol/codec/schema.ts';
import { CreateTopics } from '../../broker/protocol/messages/create-topics.ts';
import { Fetch } from '../../broker/protocol/messages/fetch.ts';
import { ListOffsets } from '../../broker/protocol/messages/list-offsets.ts';
import { Produce } from '../../broker/protocol/messages/produce.ts';
import { eventually } from './eventually.ts';
import { ask, type Request, type Response } from './wire-client.ts';

type Produced = ElementOf<ElementOf<Response<typeof Produce>, 'responses'>, 'partitionResponses'>;
type Fetched = ElementOf<ElementOf<Response<typeof Fetch>, 'responses'>, 'partitions'>;
type Wanted = ElementOf<ElementOf<Request<typeof Fetch>, 'topics'>, 'partitions'>;

interface Options {
  readonly partition?: number;
  readonly version?: number;
  /** By default, the partition's first replica. */
  readonly broker?: number;
}

/** The one element of a list that must have exactly one. */
export function only<Item>(items: readonly Item[] | null | undefined): Item {
  if (items?.length !== 1) throw new Error(`expected one element, and got ${JSON.stringify(items)}`);
  return items[0] as Item;
}

/** A topic, with short ways to write the usual requests about it. */
export class WireTopic {
  readonly name: string;
  readonly id: string;
  readonly #ports: readonly number[];
  readonly #replicas: readonly (readonly number[])[];

  constructor(ports: readonly number[], name: string, id: string, replicas: readonly (readonly number[])[] = [[0]]) {
    this.name = name;
    this.id = id;
    this.#ports = ports;
    this.#replicas = replicas;
  }

  /** Resolves once every leader serves. `replicas` has a row of broker ids for each partition. */
  static async create(
    ports: readonly number[],
    name: string,
    { replicas = [[0]], config = {} }: { replicas?: number[][]; config?: Record<string, string | number> } = {},
  ): Promise<WireTopic> {
    const assignments = replicas.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds }));
    const configs = Object.entries(config).map(([key, value]) => ({ name: key, value: String(value) }));
    const request = { topics: [{ name, numPartitions: -1, replicationFactor: -1, assignments, configs }] };
    const created = only((await ask(ports[0] as number, CreateTopics, request)).topics);
    if (created.errorCode !== 0) throw new Error(`cannot create ${name}: ${created.errorMessage}`);
    const topic = new WireTopic(ports, name, created.topicId, replicas);
    for (const partition of replicas.keys()) await eventually(async () => (await topic.endOffset({ partition })) === 0);
    return topic;
  }

  port({ partition = 0, broker = this.#replicas[partition]?.[0] ?? 0 }: Options = {}): number {
    return this.#ports[broker] as number;
  }

  produceRequest(
    records: Buffer | null,
    { partition = 0, acks = -1, timeoutMs = 30_000 } = {},
  ): Request<typeof Produce> {
    const partitionData = [{ index: partition, records }];
    return { acks, timeoutMs, topicData: [{ name: this.name, topicId: this.id, partitionData }] };
  }

  async produce(
    records: Buffer | null,
    options: Options & { acks?: number; timeoutMs?: number } = {},
  ): Promise<Produced> {
    const response = await ask(this.port(options), Produce, this.produceRequest(records, options), options.version);
    return only(only(response.responses).partitionResponses);
  }

  fetchRequest(partitions: readonly Wanted[], rest: Request<typeof Fetch> = {}): Request<typeof Fetch> {
    const filled = partitions.map((wanted) => ({ partitionMaxBytes: 1024 * 1024, ...wanted }));
    return { ...rest, topics: [{ topic: this.name, topicId: this.id, partitions: filled }] };
  }

  async fetch(
    fetchOffset: number,
    options: Options & Wanted & Request<typeof Fetch> = {},
  ): Promise<Fetched & { records: Buffer }> {
    const request = this.fetchRequest([{ ...options, fetchOffset }], options);
    const fetched = only(only((await ask(this.port(options), Fetch, request, options.version)).responses).partitions);
    if (fetched.records === null) throw new Error('records are never null');
    return { ...fetched, records: fetched.records };
  }

  /** The high watermark, or -1 on an error. */
  async endOffset(options: Options = {}): Promise<number> {
    const topics = [{ name: this.name, partitions: [{ partitionIndex: options.partition, timestamp: -1 }] }];
    const response = await ask(this.port(options), ListOffsets, { replicaId: -1, topics, timeoutMs: 30_000 });
    return only(only(response.topics).partitions).offset;
  }
}
