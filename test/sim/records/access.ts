import type { UserDeclaration } from '../../../broker/controller-api/requests.ts';
import type { Acl, Operation } from '../../../broker/metadata/acls.ts';
import { compareAge } from '../../../broker/metadata/chain-position.ts';
import type { ClusterImage } from '../../../broker/metadata/image.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import type { Machine } from '../../world/machine.ts';
import type { World } from '../../world/world.ts';
import { SimulatedClient, unlessNoAnswer } from '../clients/client.ts';
import { LoginRefused, SASL_PORT, ScramUser } from '../clients/scram-user.ts';
import { FORBIDDEN_VALUE, type RecordsPartition } from './history.ts';

/** A second listener asks for logins. The other workloads' clients stay anonymous on the first, and may do everything. */
export const SECURED = {
  listeners: { SECURE: SASL_PORT },
  settings: {
    'listener.security.protocol.map': 'SECURE:SASL_PLAINTEXT',
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'super.users': 'User:ANONYMOUS',
  },
};

export const WRITER = new ScramUser('writer', 'writer');
export const READER = new ScramUser('reader', 'reader');
const BANNED = new ScramUser('banned', 'banned');
/** It may read at first, and loses that right amid the faults. */
const DISMISSED = new ScramUser('dismissed', 'dismissed');
const IMPOSTOR = new ScramUser('writer', 'a guess');

function onTopics(permission: Acl['permission'], operation: Operation, prefix = 'topic-'): Omit<Acl, 'principal'> {
  return { resourceType: 'Topic', resourceName: prefix, patternType: 'Prefixed', host: '*', operation, permission };
}

function declaration({ name, credentials }: ScramUser, ...acls: Omit<Acl, 'principal'>[]): UserDeclaration {
  return { name, scram: credentials, acls, rates: {} };
}

export async function declareUsers(world: World): Promise<void> {
  await world.order('declareUsers', declaration(WRITER, onTopics('Allow', 'Write')));
  await world.order('declareUsers', declaration(READER, onTopics('Allow', 'Read')));
  await world.order('declareUsers', declaration(DISMISSED, onTopics('Allow', 'Read')));
  await world.order('declareUsers', declaration(BANNED, onTopics('Allow', 'All', 't'), onTopics('Deny', 'All')));
}

/** Keeps trying what the ACLs forbid, at any broker and in any state of it. Each answer must be a denial. */
export class Trespasser {
  denied = 0;
  isStopped = false;
  readonly #world: World;
  readonly #partitions: readonly RecordsPartition[];
  /** It stays connected, so that the loss of its right must reach an open connection. */
  readonly #dismissed: SimulatedClient;
  /** Metadata in which it has lost its right. */
  #dismissedIn: ClusterImage | undefined;

  constructor(world: World, partitions: readonly RecordsPartition[]) {
    this.#world = world;
    this.#partitions = partitions;
    this.#dismissed = new SimulatedClient(world, 'dismissed', DISMISSED);
  }

  async run(): Promise<void> {
    const attempts = [
      () => this.#as(READER, (client) => this.#write(client)),
      () => this.#as(WRITER, (client) => this.#read(client)),
      () => this.#as(BANNED, (client) => this.#write(client)),
      () => this.#as(BANNED, (client) => this.#read(client)),
      () => this.#guessPassword(),
      () => this.#readAsDismissed(),
      () => this.#readAsDismissed(),
      () => this.#dismiss(),
    ];
    for (; !this.isStopped; await this.#dismissed.pause(100, 1500))
      await this.#world.dice.pick(attempts)().catch(unlessNoAnswer);
  }

  async #as(user: ScramUser, attempt: (client: SimulatedClient) => Promise<void>): Promise<void> {
    const client = new SimulatedClient(this.#world, user.name, user);
    await client.connectToAny();
    await attempt(client);
    client.disconnect();
  }

  async #guessPassword(): Promise<void> {
    try {
      await new SimulatedClient(this.#world, 'impostor', IMPOSTOR).connectToAny();
    } catch (error) {
      if (!(error instanceof LoginRefused)) throw error;
      this.denied++;
      return;
    }
    throw new Error('forbidden login: a wrong password is taken');
  }

  async #dismiss(): Promise<void> {
    if (this.#dismissedIn !== undefined) return;
    const machine = this.#world.dice.pick(this.#world.machines);
    // The machine may die with the request, so nothing waits for this.
    machine.ask('declareUsers', declaration(DISMISSED), ({ ok }) => {
      if (ok) this.#dismissedIn ??= this.#world.image;
    });
  }

  /** A broker goes by the ACLs that it last heard of. */
  async #readAsDismissed(): Promise<void> {
    const client = this.#dismissed;
    if (!client.isConnected) await client.connectToAny();
    const image = (client.machine as Machine).broker?.image;
    if (image && this.#dismissedIn && compareAge(image, this.#dismissedIn) >= 0) await this.#read(client);
    else await this.#fetch(client);
  }

  async #write(client: SimulatedClient): Promise<void> {
    const { dice, scheduler } = this.#world;
    const { topic: name, topicId, partition: index } = dice.pick(this.#partitions);
    const records = buildBatch({ records: [{ key: 'key', value: FORBIDDEN_VALUE, timestampMs: scheduler.wallMs }] });
    const request = { acks: 1, timeoutMs: 1000, topicData: [{ name, topicId, partitionData: [{ index, records }] }] };
    const { responses } = await client.send(Produce, request, 1500, dice.pick([9, 13]));
    this.#expectDenial(client, 'write', responses[0].partitionResponses[0].errorCode);
  }

  async #read(client: SimulatedClient): Promise<void> {
    const { errorCode, records } = await this.#fetch(client);
    if (records?.length) throw new Error(`forbidden read: ${client.clock.machine} is sent records`);
    this.#expectDenial(client, 'read', errorCode);
  }

  async #fetch(client: SimulatedClient) {
    const { dice } = this.#world;
    const { topic, topicId, partition } = dice.pick(this.#partitions);
    const topics = [{ topic, topicId, partitions: [{ partition, fetchOffset: 0, partitionMaxBytes: 400 }] }];
    const { responses } = await client.send(Fetch, { topics }, 1500, dice.pick([12, 18]));
    return responses[0].partitions[0];
  }

  #expectDenial(client: SimulatedClient, what: 'read' | 'write', errorCode: number): void {
    if (errorCode !== ErrorCode.TOPIC_AUTHORIZATION_FAILED)
      throw new Error(`forbidden ${what}: ${client.clock.machine} is answered with ${errorCode}`);
    this.denied++;
  }
}
