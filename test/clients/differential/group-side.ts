import type { Api } from '../../../broker/protocol/codec/schema.ts';
import { DescribeGroups } from '../../../broker/protocol/messages/describe-groups.ts';
import { FindCoordinator } from '../../../broker/protocol/messages/find-coordinator.ts';
import { JoinGroup } from '../../../broker/protocol/messages/join-group.ts';
import { ListGroups } from '../../../broker/protocol/messages/list-groups.ts';
import { OffsetFetch } from '../../../broker/protocol/messages/offset-fetch.ts';
import { SyncGroup } from '../../../broker/protocol/messages/sync-group.ts';
import { subscriptionTo } from '../../support/consumer-protocol.ts';
import { eventually } from '../../support/eventually.ts';
import { ask, type Request, type Response } from '../../support/wire-client.ts';
import type { Side } from './scenario.ts';

export const PROTOCOL = { protocolType: 'consumer', protocolName: 'range' };

/** One group on one side. Member ids are random, so the notes number them in the order in which they were given out. */
export class GroupSide {
  readonly groupId: string;
  readonly #side: Side;
  readonly #memberIds: string[] = [];

  private constructor(side: Side, groupId: string) {
    this.#side = side;
    this.groupId = groupId;
  }

  /** Resolves once the coordinator serves. */
  static async of(side: Side, groupId: string): Promise<GroupSide> {
    await eventually(async () => {
      await ask(side.port, FindCoordinator, { coordinatorKeys: [groupId] });
      const { groups } = await ask(side.port, OffsetFetch, { groups: [{ groupId, topics: [] }] });
      return groups[0].errorCode === 0 && (await ask(side.port, ListGroups, {})).errorCode === 0;
    });
    return new GroupSide(side, groupId);
  }

  async ask<Of extends Api>(label: string, api: Of, request: Request<Of>, version?: number): Promise<Response<Of>> {
    const response = await ask(this.#side.port, api, { groupId: this.groupId, ...request }, version);
    await this.#side.note(`${this.groupId}: ${label}`, this.#anonymous(response));
    return response;
  }

  join(label: string, request: Request<typeof JoinGroup> = {}, version?: number): Promise<Response<typeof JoinGroup>> {
    const protocols = [{ name: 'range', metadata: subscriptionTo('subscribed') }];
    const usual = { ...PROTOCOL, protocols, sessionTimeoutMs: 120_000, rebalanceTimeoutMs: 120_000 };
    return this.ask(label, JoinGroup, { ...usual, ...request }, version);
  }

  /** Joins an empty group and makes it stable. */
  async lead(label: string, request: Request<typeof JoinGroup> = {}, version = JoinGroup.maxVersion) {
    let joined = await this.join(`${label} asks`, request, version);
    if (joined.errorCode !== 0)
      joined = await this.join(`${label} joins`, { ...request, memberId: joined.memberId }, version);
    const { memberId, generationId } = joined;
    const { protocolType, protocolName } = { ...PROTOCOL, ...request };
    const assignments = [{ memberId, assignment: Buffer.from('all') }];
    const sync = { protocolType, protocolName, memberId, generationId, assignments };
    await this.ask(`${label} syncs`, SyncGroup, sync, Math.min(version, SyncGroup.maxVersion));
    return { memberId, generationId };
  }

  describe(label: string, version?: number): Promise<unknown> {
    return this.ask(label, DescribeGroups, { groups: [this.groupId], includeAuthorizedOperations: true }, version);
  }

  async until(state: string): Promise<void> {
    await eventually(
      async () =>
        (await ask(this.#side.port, DescribeGroups, { groups: [this.groupId] })).groups[0].groupState === state,
    );
  }

  #anonymous(value: unknown, field = ''): unknown {
    if (typeof value === 'string') {
      return value.replace(/[0-9a-f]{8}-[0-9a-f-]{27}$/, (id) => {
        if (!this.#memberIds.includes(id)) this.#memberIds.push(id);
        return String(this.#memberIds.indexOf(id));
      });
    }
    if (typeof value !== 'object' || value === null || Buffer.isBuffer(value)) return value;
    if (!Array.isArray(value)) {
      return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, this.#anonymous(item, name)]));
    }
    const items = value.map((item) => this.#anonymous(item));
    return field === 'members' ? items.sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1)) : items;
  }
}
