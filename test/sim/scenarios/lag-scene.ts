import { expect } from 'vitest';
import type { GroupInfo } from '../../../admin-api/contract.ts';
import { GroupInfo as GroupInfoSchema } from '../../../admin-api/contract.ts';
import { writeConsumerLag } from '../../../broker/admin/metrics/consumer-lag.ts';
import { Page } from '../../../broker/admin/metrics/page.ts';
import { detailOf } from '../../../broker/admin/routes/group-reports.ts';
import { topicNamed } from '../../../broker/metadata/image.ts';
import { OFFSETS_TOPIC } from '../../../broker/metadata/topic-names.ts';
import { ConsumerGroupHeartbeat } from '../../../broker/protocol/messages/consumer-group-heartbeat.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { JoinGroup } from '../../../broker/protocol/messages/join-group.ts';
import { LeaveGroup } from '../../../broker/protocol/messages/leave-group.ts';
import { OffsetCommit } from '../../../broker/protocol/messages/offset-commit.ts';
import { SyncGroup } from '../../../broker/protocol/messages/sync-group.ts';
import type { ConfigValues } from '../../../broker/settings/setting.ts';
import { batchOf } from '../../support/batches.ts';
import { assignmentOf } from '../../support/classic-consumer.ts';
import { subscriptionTo } from '../../support/consumer-protocol.ts';
import type { Machine } from '../../world/machine.ts';
import { World } from '../../world/world.ts';
import { SimulatedClient } from '../clients/client.ts';

export const TIMEOUT_MS = 8000;
const SESSION_MS = 1_800_000;
const groupId = 'billing';

const SETTINGS = {
  'offsets.topic.num.partitions': '1',
  'group.initial.rebalance.delay.ms': '0',
  'group.consumer.session.timeout.ms': String(SESSION_MS),
  'log.retention.check.interval.ms': '1000',
  'log.scrub.bytes.per.second': '0',
};

export type Protocol = 'classic' | 'consumer';

/** The group `billing` on the topic `orders`, mostly its partition 0, in a cluster with a short stall timeout. */
export class LagScene {
  readonly world: World;
  topicId = '';

  constructor(brokers = 1, settings: ConfigValues = {}) {
    this.world = new World({
      seed: 1,
      brokers,
      settings: { ...SETTINGS, 'group.stall.timeout.ms': String(TIMEOUT_MS), ...settings },
    });
  }

  async start(config: ConfigValues = {}, replicas = this.world.machines.map(({ id }) => id)): Promise<this> {
    await this.world.startAll();
    this.topicId = (
      await this.world.order('createTopics', { name: 'orders', assignment: [replicas, replicas], config })
    ).topicId;
    await this.world.resultOf(new SimulatedClient(this.world, 'first').connectToCoordinator(groupId));
    await this.world.run(500);
    return this;
  }

  leaderOf(topic = 'orders'): Machine {
    return this.world.machines[topicNamed(this.world.image, topic).partitions[0].leader];
  }

  get replica() {
    return this.leaderOf().replicaOf({ topicId: this.topicId, partition: 0 });
  }

  async write(value = 'record', options: Parameters<typeof batchOf>[1] = {}): Promise<void> {
    expect(
      this.replica.append(batchOf([value], { timestampMs: this.world.scheduler.wallMs, ...options }), 'all').ok,
    ).toBe(true);
    await this.world.run(50);
  }

  consumer(name = 'app', protocol: Protocol = 'classic'): Consumer {
    return new Consumer(this, name, protocol);
  }

  async describe(): Promise<GroupInfo> {
    const { broker } = this.leaderOf(OFFSETS_TOPIC);
    return GroupInfoSchema.parse(
      await this.world.resultOf(detailOf(broker, broker.groups.servingTable(0).groups.get(groupId))),
    );
  }

  /** By the end of their names. */
  async metrics(): Promise<Record<string, number>> {
    const page = new Page();
    await this.world.resultOf(writeConsumerLag(page, this.leaderOf(OFFSETS_TOPIC).broker));
    const lines = Buffer.concat(page.pieces())
      .toString()
      .matchAll(/^tidemark_consumer_group_(\w+)\{.*\} (.*)$/gm);
    return Object.fromEntries([...lines].map(([, name, value]) => [name, Number(value)]));
  }
}

/** It does only what it is told to, and its session outlasts any scenario. Until it joins, it commits as no member. */
class Consumer {
  readonly #scene: LagScene;
  readonly #client: SimulatedClient;
  readonly #protocol: Protocol;
  readonly #name: string;
  #memberId = '';
  #epoch = -1;
  #runs = 0;

  constructor(scene: LagScene, name: string, protocol: Protocol) {
    [this.#scene, this.#name, this.#protocol] = [scene, name, protocol];
    this.#client = new SimulatedClient(scene.world, name);
  }

  /** Only a group's first classic member gets an answer without another's help. */
  async join(): Promise<void> {
    if (this.#protocol === 'consumer') {
      this.#memberId = `${this.#name}-${this.#runs++}`;
      const request = {
        memberEpoch: 0,
        rebalanceTimeoutMs: SESSION_MS,
        subscribedTopicNames: ['orders'],
        topicPartitions: [],
      };
      this.#epoch = (await this.#ask(ConsumerGroupHeartbeat, { ...request, memberId: this.#memberId })).memberEpoch;
      return;
    }
    const { memberId, generationId } = await this.#ask(JoinGroup, joinRequest(), 3);
    [this.#memberId, this.#epoch] = [memberId, generationId];
    await this.#ask(
      SyncGroup,
      { memberId, generationId, assignments: [{ memberId, assignment: assignmentOf('orders', [0, 1]) }] },
      3,
    );
  }

  /** Starts a rebalance, and does not wait for its end. */
  async knock(): Promise<void> {
    if (this.#protocol === 'consumer') return this.join();
    await this.#scene.world.resultOf(this.#client.connectToCoordinator(groupId));
    this.#client.send(JoinGroup, { groupId, ...joinRequest() }, SESSION_MS, 3).catch(() => {});
  }

  async leave(): Promise<void> {
    const memberId = this.#memberId;
    if (this.#protocol === 'consumer') await this.#ask(ConsumerGroupHeartbeat, { memberId, memberEpoch: -1 });
    else await this.#ask(LeaveGroup, { memberId }, 2);
    [this.#memberId, this.#epoch] = ['', -1];
  }

  async commit(committedOffset: number, partitionIndex = 0): Promise<void> {
    const topics = [{ topicId: this.#scene.topicId, partitions: [{ partitionIndex, committedOffset }] }];
    const answer = await this.#ask(OffsetCommit, {
      memberId: this.#memberId,
      generationIdOrMemberEpoch: this.#epoch,
      topics,
    });
    expect(answer.topics[0].partitions[0].errorCode).toBe(0);
  }

  /** Each fetch has a new connection, unless `staysConnected`. */
  async fetch(fetchOffset: number, staysConnected = false): Promise<void> {
    const { world } = this.#scene;
    const topics = [{ topic: 'orders', partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: 1000 }] }];
    if (!staysConnected) await world.resultOf(this.#client.connect(this.#scene.leaderOf()));
    await world.resultOf(this.#client.send(Fetch, { topics }, 5000, 12));
  }

  async #ask(api, body, version = api.maxVersion) {
    const { world } = this.#scene;
    await world.resultOf(this.#client.connect(this.#scene.leaderOf(OFFSETS_TOPIC)));
    const answer = await world.resultOf(this.#client.send(api, { groupId, ...body }, 5000, version));
    expect(answer.errorCode ?? 0).toBe(0);
    return answer;
  }
}

function joinRequest() {
  const protocols = [{ name: 'range', metadata: subscriptionTo('orders') }];
  return { sessionTimeoutMs: SESSION_MS, rebalanceTimeoutMs: SESSION_MS, protocolType: 'consumer', protocols };
}
