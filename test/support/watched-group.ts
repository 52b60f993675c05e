import type { Api } from '../../broker/protocol/codec/schema.ts';
import { DescribeGroups } from '../../broker/protocol/messages/describe-groups.ts';
import { FindCoordinator } from '../../broker/protocol/messages/find-coordinator.ts';
import { OffsetFetch } from '../../broker/protocol/messages/offset-fetch.ts';
import type { DevCluster } from './dev-cluster.ts';
import { eventually } from './eventually.ts';
import { ask, type Request, type Response } from './wire-client.ts';

/** A consumer group as its coordinator sees it, whatever its clients believe. */
export class WatchedGroup {
  readonly #cluster: DevCluster;
  readonly #groupId: string;
  #killed: number | undefined;

  constructor(cluster: DevCluster, groupId: string) {
    this.#cluster = cluster;
    this.#groupId = groupId;
  }

  async killCoordinator(): Promise<void> {
    this.#killed = await this.#coordinator();
    await this.#cluster.kill(this.#killed);
  }

  async describe() {
    return (await this.#ask(DescribeGroups, { groups: [this.#groupId] })).groups[0];
  }

  /** The sum over all partitions. */
  async committed(): Promise<number> {
    const [{ errorCode, topics }] = (
      await this.#ask(OffsetFetch, { groups: [{ groupId: this.#groupId, topics: null }] })
    ).groups;
    if (errorCode !== 0) throw new Error(`OffsetFetch failed with ${errorCode}`);
    return topics.flatMap(({ partitions }) => partitions).reduce((sum, each) => sum + each.committedOffset, 0);
  }

  #coordinator(): Promise<number> {
    const port = this.#cluster.ports[this.#killed === 0 ? 1 : 0];
    return eventually(async () => {
      const [{ nodeId }] = (await ask(port, FindCoordinator, { coordinatorKeys: [this.#groupId] })).coordinators;
      if (nodeId === -1 || nodeId === this.#killed) throw new Error('the group has no coordinator');
      return nodeId;
    });
  }

  async #ask<Of extends Api>(api: Of, request: Request<Of>): Promise<Response<Of>> {
    return ask(this.#cluster.ports[await this.#coordinator()], api, request);
  }
}
