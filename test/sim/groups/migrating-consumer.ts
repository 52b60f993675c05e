import type { TopicState } from '../../../broker/metadata/entities/topics.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { ConsumerGroupHeartbeat } from '../../../broker/protocol/messages/consumer-group-heartbeat.ts';
import { Heartbeat } from '../../../broker/protocol/messages/heartbeat.ts';
import { JoinGroup } from '../../../broker/protocol/messages/join-group.ts';
import { LeaveGroup } from '../../../broker/protocol/messages/leave-group.ts';
import { OffsetCommit } from '../../../broker/protocol/messages/offset-commit.ts';
import { OffsetFetch } from '../../../broker/protocol/messages/offset-fetch.ts';
import { SyncGroup } from '../../../broker/protocol/messages/sync-group.ts';
import { assignmentOf, partitionsIn, subscriptionOwning } from '../../support/classic-consumer.ts';
import type { World } from '../../world/world.ts';
import { NoAnswer, SimulatedClient } from '../clients/client.ts';
import type { Tenure, TenureLedger } from './tenure-ledger.ts';

export const SESSION_TIMEOUT_MS = 4000;
const REBALANCE_TIMEOUT_MS = 5000;

export interface MigratingGroup {
  readonly groupId: string;
  readonly topic: TopicState;
  readonly ledger: TenureLedger;
  /** How likely a member is to speak the classic protocol, each time that it starts. */
  readonly classicChance: number;
}

/** A member of either protocol that commits for its partitions and reads all offsets back. */
export class MigratingConsumer {
  readonly tenures = new Map<number, Tenure>();
  readonly done = { commits: 0, checkedFetches: 0 };
  /** Whether it now and then leaves, stalls or restarts. */
  isFickle = true;
  isStopped = false;
  readonly #world: World;
  readonly #group: MigratingGroup;
  readonly #client: SimulatedClient;
  readonly #instanceId: string | null;
  #isClassic = false;
  #subscription = {};
  #memberId = '';
  /** Or its generation. 0 while it has to join. */
  #epoch = 0;
  /** What it was last told. It takes its time to follow that. */
  #assigned: readonly number[] = [];
  /** The partitions of its last heartbeat, unless it has had an error since. */
  #reported: string | undefined;

  constructor(world: World, group: MigratingGroup, name: string, isStatic: boolean) {
    this.#world = world;
    this.#group = group;
    this.#client = new SimulatedClient(world, name);
    this.#instanceId = isStatic ? name : null;
    this.#restart();
  }

  async run(): Promise<void> {
    while (!this.isStopped) {
      try {
        this.#reported = undefined;
        await this.#client.pause(20, 200);
        await this.#client.connectToCoordinator(this.#group.groupId);
        while (!this.isStopped) await this.#step();
      } catch (error) {
        if (!(error instanceof NoAnswer)) throw error;
      }
    }
  }

  get #identity() {
    const instanceId = this.#instanceId;
    return { groupId: this.#group.groupId, memberId: this.#memberId, instanceId, groupInstanceId: instanceId };
  }

  #restart(): void {
    const { dice } = this.#world;
    this.#isClassic = dice.chance(this.#group.classicChance);
    this.#memberId = this.#isClassic ? '' : dice.bytes(8).toString('hex');
    this.#subscription = {
      serverAssignor: dice.pick([null, 'uniform', 'range']),
      ...dice.pick([{ subscribedTopicNames: [this.#group.topic.name] }, { subscribedTopicRegex: '.*-groups' }]),
    };
    this.#dropAll();
  }

  #dropAll(): void {
    [this.#epoch, this.#assigned, this.#reported] = [0, [], undefined];
    this.tenures.clear();
  }

  #follow(): void {
    for (const partition of this.tenures.keys())
      if (!this.#assigned.includes(partition)) this.tenures.delete(partition);
    for (const partition of this.#assigned) {
      if (!this.tenures.has(partition)) this.tenures.set(partition, { holder: this.#client.clock.machine });
    }
  }

  async #step(): Promise<void> {
    const { dice } = this.#world;
    await this.#client.pause(10, 200);
    if (this.#epoch === 0) return this.#isClassic ? this.#joinAsClassic() : this.#beat();
    if (dice.chance(0.3)) this.#follow();
    if (this.isFickle && dice.chance(0.015)) return this.#misbehave();
    if (dice.chance(0.5)) return this.#commit();
    if (dice.chance(0.3)) return this.#fetch();
    if (!this.#isClassic) return this.#beat();
    this.#accepts((await this.#client.send(Heartbeat, { ...this.#identity, generationId: this.#epoch })).errorCode);
  }

  async #misbehave(): Promise<void> {
    const how = this.#world.dice.pick(['stalls', 'restarts', 'leaves']);
    this.#world.trace(`${this.#client.clock.machine} ${how}`);
    if (how === 'stalls') return this.#client.pause(1000, 3 * SESSION_TIMEOUT_MS);
    const [member, wasClassic] = [this.#identity, this.#isClassic];
    this.#restart();
    if (how === 'restarts') return;
    if (wasClassic) await this.#client.send(LeaveGroup, { ...member, members: [member] });
    else await this.#client.send(ConsumerGroupHeartbeat, { ...member, memberEpoch: member.instanceId ? -2 : -1 });
  }

  async #beat(): Promise<void> {
    const partitions = [...this.tenures.keys()];
    const topicPartitions = partitions.length === 0 ? [] : [{ topicId: this.#group.topic.id, partitions }];
    const answer = await this.#client.send(ConsumerGroupHeartbeat, {
      ...this.#identity,
      memberEpoch: this.#epoch,
      ...(this.#reported === undefined && { ...this.#subscription, rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS }),
      ...(this.#reported !== partitions.join() && { topicPartitions }),
    });
    this.#reported = undefined;
    if (answer.errorCode === ErrorCode.GROUP_ID_NOT_FOUND) this.#dropAll();
    else if (this.#accepts(answer.errorCode)) {
      [this.#epoch, this.#reported] = [answer.memberEpoch, partitions.join()];
      this.#assigned = answer.assignment?.topicPartitions.flatMap((each) => each.partitions) ?? this.#assigned;
      // It may be slow to let go, but it does not begin on what it has been told to give up.
      if (this.#assigned.some((partition) => !this.tenures.has(partition))) this.#follow();
    }
  }

  async #joinAsClassic(): Promise<void> {
    const { name, partitions } = this.#group.topic;
    const protocol = { protocolType: 'consumer', protocolName: 'turns' };
    const timeouts = { sessionTimeoutMs: SESSION_TIMEOUT_MS, rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS };
    const protocols = [{ name: 'turns', metadata: subscriptionOwning(name, []) }];
    const request = { ...this.#identity, ...protocol, ...timeouts, protocols };
    const joined = await this.#client.send(JoinGroup, request, REBALANCE_TIMEOUT_MS + 1500);
    if (joined.errorCode === ErrorCode.MEMBER_ID_REQUIRED || this.#accepts(joined.errorCode))
      this.#memberId = joined.memberId;
    if (joined.errorCode !== ErrorCode.NONE) return;
    const assignments = joined.members.map(({ memberId }, turn, all) => ({
      memberId,
      assignment: assignmentOf(
        name,
        [...partitions.keys()].filter((partition) => partition % all.length === turn),
      ),
    }));
    const sync = { ...this.#identity, ...protocol, generationId: joined.generationId, assignments };
    const synced = await this.#client.send(SyncGroup, sync, REBALANCE_TIMEOUT_MS);
    if (!this.#accepts(synced.errorCode)) return;
    [this.#epoch, this.#assigned] = [joined.generationId, partitionsIn(synced.assignment)];
    this.#follow();
  }

  async #commit(): Promise<void> {
    const { topic, ledger } = this.#group;
    if (this.tenures.size === 0) return;
    const [partitionIndex, tenure] = this.#world.dice.pick([...this.tenures]);
    const committedOffset = ledger.nextOffset(partitionIndex, tenure);
    const { topics } = await this.#client.send(OffsetCommit, {
      ...this.#identity,
      generationIdOrMemberEpoch: this.#epoch,
      topics: [{ topicId: topic.id, partitions: [{ partitionIndex, committedOffset }] }],
    });
    if (!this.#accepts(topics[0].partitions[0].errorCode)) return;
    ledger.noteAcknowledged(committedOffset);
    this.done.commits++;
  }

  async #fetch(): Promise<void> {
    const { groupId, topic, ledger } = this.#group;
    const isDeposed = this.#client.isWithDeposedCoordinator(groupId);
    const check = ledger.beginFetch();
    const topics = [{ topicId: topic.id, partitionIndexes: [...topic.partitions.keys()] }];
    const claim = this.#isClassic ? {} : { memberId: this.#memberId, memberEpoch: this.#epoch };
    const [fetched] = (await this.#client.send(OffsetFetch, { groups: [{ groupId, topics, ...claim }] })).groups;
    if (!this.#accepts(fetched.errorCode) || isDeposed) return;
    for (const each of fetched.topics[0].partitions) check(each.partitionIndex, each.committedOffset);
    this.done.checkedFetches++;
  }

  /** Does what the error asks of a member. */
  #accepts(errorCode: number): boolean {
    const is = (...names: (keyof typeof ErrorCode)[]) => names.some((name) => ErrorCode[name] === errorCode);
    if (is('NOT_COORDINATOR', 'COORDINATOR_NOT_AVAILABLE')) throw new NoAnswer();
    if (is('FENCED_INSTANCE_ID', 'UNRELEASED_INSTANCE_ID') || (is('UNKNOWN_MEMBER_ID') && this.#isClassic))
      this.#restart();
    else if (is('UNKNOWN_MEMBER_ID', 'FENCED_MEMBER_EPOCH', 'ILLEGAL_GENERATION', 'REBALANCE_IN_PROGRESS'))
      this.#dropAll();
    else if (!is('NONE', 'COORDINATOR_LOAD_IN_PROGRESS', 'STALE_MEMBER_EPOCH'))
      throw new Error(`a member got the error ${errorCode}`);
    return is('NONE');
  }
}
