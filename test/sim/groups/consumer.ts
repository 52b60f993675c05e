import type { TopicState } from '../../../broker/metadata/entities/topics.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { Heartbeat } from '../../../broker/protocol/messages/heartbeat.ts';
import { JoinGroup } from '../../../broker/protocol/messages/join-group.ts';
import { LeaveGroup } from '../../../broker/protocol/messages/leave-group.ts';
import { OffsetCommit } from '../../../broker/protocol/messages/offset-commit.ts';
import { OffsetFetch } from '../../../broker/protocol/messages/offset-fetch.ts';
import { SyncGroup } from '../../../broker/protocol/messages/sync-group.ts';
import { subscriptionTo } from '../../support/consumer-protocol.ts';
import type { World } from '../../world/world.ts';
import { NoAnswer, SimulatedClient } from '../clients/client.ts';
import type { Ledger } from './ledger.ts';

const SESSION_TIMEOUT_MS = 4000;
const REBALANCE_TIMEOUT_MS = 5000;

export interface GroupSetting {
  readonly groupId: string;
  readonly topic: TopicState;
  readonly ledger: Ledger;
}

/** A member that joins, commits for its partitions and reads all offsets back. */
export class Consumer {
  /** Undefined while it has to join. */
  holding: { generation: number; partitions: number[]; commits: number; checkedFetches: number } | undefined;
  /** Whether it now and then leaves, stalls or restarts. */
  isFickle = true;
  isStopped = false;
  readonly #world: World;
  readonly #group: GroupSetting;
  readonly #client: SimulatedClient;
  readonly #instanceId: string | null;
  #memberId = '';

  constructor(world: World, group: GroupSetting, name: string, isStatic: boolean) {
    this.#world = world;
    this.#group = group;
    this.#client = new SimulatedClient(world, name);
    this.#instanceId = isStatic ? name : null;
  }

  async run(): Promise<void> {
    while (!this.isStopped) {
      try {
        await this.#client.pause(20, 200);
        await this.#client.connectToCoordinator(this.#group.groupId);
        while (!this.isStopped) await this.#step();
      } catch (error) {
        if (!(error instanceof NoAnswer)) throw error;
      }
    }
  }

  get #identity() {
    return { groupId: this.#group.groupId, memberId: this.#memberId, groupInstanceId: this.#instanceId };
  }

  async #step(): Promise<void> {
    const { dice } = this.#world;
    await this.#client.pause(10, 200);
    if (this.holding === undefined) return this.#join();
    if (this.isFickle && dice.chance(0.01)) return this.#misbehave();
    if (dice.chance(0.5)) return this.#commit(this.holding);
    if (dice.chance(0.5)) return this.#fetch(this.holding);
    const beat = await this.#client.send(Heartbeat, { ...this.#identity, generationId: this.holding.generation });
    this.#accepts(beat.errorCode);
  }

  async #misbehave(): Promise<void> {
    const how = this.#world.dice.pick(['stalls', 'restarts', 'leaves']);
    this.#world.trace(`${this.#client.clock.machine} ${how}`);
    if (how === 'stalls') return this.#client.pause(1000, 3 * SESSION_TIMEOUT_MS);
    const { groupId, ...member } = this.#identity;
    this.holding = undefined;
    this.#memberId = '';
    if (how === 'leaves') await this.#client.send(LeaveGroup, { groupId, members: [member] });
  }

  async #join(): Promise<void> {
    const { topic, ledger } = this.#group;
    const protocol = { protocolType: 'consumer', protocolName: 'turns' };
    const timeouts = { sessionTimeoutMs: SESSION_TIMEOUT_MS, rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS };
    const protocols = [{ name: 'turns', metadata: subscriptionTo(topic.name) }];
    const request = { ...this.#identity, ...protocol, ...timeouts, protocols };
    const joined = await this.#client.send(JoinGroup, request, REBALANCE_TIMEOUT_MS + 1500);
    if (joined.errorCode === ErrorCode.MEMBER_ID_REQUIRED) this.#memberId = joined.memberId;
    else if (this.#accepts(joined.errorCode)) this.#memberId = joined.memberId;
    if (joined.errorCode !== ErrorCode.NONE) return;

    // No two leaders come up with the same plan.
    const plan = this.#world.dice.bytes(4).toString('hex');
    const assignments = this.#world.dice.shuffled(joined.members).map(({ memberId }, turn, all) => {
      const partitions = [...topic.partitions.keys()].filter((partition) => partition % all.length === turn);
      return { memberId, assignment: Buffer.from(JSON.stringify({ plan, partitions })) };
    });
    const { generationId } = joined;
    const sync = { ...this.#identity, ...protocol, generationId, assignments };
    const synced = await this.#client.send(SyncGroup, sync, REBALANCE_TIMEOUT_MS);
    if (!this.#accepts(synced.errorCode)) return;
    const assigned = JSON.parse(String(synced.assignment));
    ledger.noteAssignment(generationId, assigned.plan);
    this.holding = { generation: generationId, partitions: assigned.partitions, commits: 0, checkedFetches: 0 };
  }

  async #commit(holding: NonNullable<Consumer['holding']>): Promise<void> {
    const { topic, ledger } = this.#group;
    if (holding.partitions.length === 0) return;
    const partitionIndex = this.#world.dice.pick(holding.partitions);
    const committedOffset = ledger.nextOffset(holding.generation);
    const { topics } = await this.#client.send(OffsetCommit, {
      ...this.#identity,
      generationIdOrMemberEpoch: holding.generation,
      topics: [{ topicId: topic.id, partitions: [{ partitionIndex, committedOffset }] }],
    });
    if (!this.#accepts(topics[0].partitions[0].errorCode)) return;
    ledger.noteAcknowledged(partitionIndex, committedOffset);
    holding.commits++;
  }

  async #fetch(holding: NonNullable<Consumer['holding']>): Promise<void> {
    const { groupId, topic, ledger } = this.#group;
    const isDeposed = this.#client.isWithDeposedCoordinator(groupId);
    const check = ledger.beginFetch();
    const topics = [{ topicId: topic.id, partitionIndexes: [...topic.partitions.keys()] }];
    const [fetched] = (await this.#client.send(OffsetFetch, { groups: [{ groupId, topics }] })).groups;
    if (!this.#accepts(fetched.errorCode) || isDeposed) return;
    for (const { partitionIndex, committedOffset } of fetched.topics[0].partitions)
      check(partitionIndex, committedOffset);
    holding.checkedFetches++;
  }

  /** Does what the error asks of a member. */
  #accepts(errorCode: number): boolean {
    switch (errorCode) {
      case ErrorCode.NONE:
        return true;
      case ErrorCode.COORDINATOR_LOAD_IN_PROGRESS:
        return false;
      case ErrorCode.NOT_COORDINATOR:
      case ErrorCode.COORDINATOR_NOT_AVAILABLE:
        throw new NoAnswer();
      case ErrorCode.UNKNOWN_MEMBER_ID:
      case ErrorCode.FENCED_INSTANCE_ID:
        this.#memberId = '';
        this.holding = undefined;
        return false;
      case ErrorCode.ILLEGAL_GENERATION:
      case ErrorCode.REBALANCE_IN_PROGRESS:
        this.holding = undefined;
        return false;
      default:
        throw new Error(`a member got the error ${errorCode}`);
    }
  }
}
