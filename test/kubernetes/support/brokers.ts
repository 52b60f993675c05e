import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Lease, V1Pod, V1Secret } from '@kubernetes/client-node';
import { expect } from 'vitest';
import { AdminClient } from '../../../admin-api/client.ts';
import type { PartitionInfo } from '../../../admin-api/contract.ts';
import { leaseName } from '../../../broker/store/object-store.ts';
import { killContainer, ownStatus, until } from './bed.ts';
import type { Namespace } from './namespace.ts';

/** The brokers of one Cluster, reached as its users and its monitoring reach them. */
export class Brokers {
  readonly bootstrap: string;
  readonly lease: string;
  readonly #namespace: Namespace;
  readonly #cluster: string;
  #token: string | undefined;

  constructor(namespace: Namespace, cluster: string) {
    this.#namespace = namespace;
    this.#cluster = cluster;
    this.bootstrap = `${cluster}-bootstrap.${namespace.name}:9092`;
    this.lease = `lease/${leaseName(cluster)}`;
  }

  async nodeOf(id: number): Promise<string> {
    return String((await this.#pod(id)).spec?.nodeName);
  }

  /** By Pod name. They change whenever a broker is restarted. */
  async runs(): Promise<Record<string, string | undefined>> {
    const pods = await this.#namespace.list<V1Pod>('pods', { labelSelector: `tidemark.dev/cluster=${this.#cluster}` });
    return Object.fromEntries(pods.map((pod) => [pod.metadata.name, ownStatus(pod)?.containerID]));
  }

  /** The broker that the Lease names. */
  async controller(): Promise<number> {
    const holder = (await this.#namespace.get<V1Lease>(this.lease)).spec?.holderIdentity;
    if (holder === undefined) throw new Error('nobody holds the Lease');
    return Number(holder.split('-').at(-1));
  }

  /** SIGKILL, and then the Pod's deletion. Deleting alone, even by force, would let the broker hand over. */
  async kill(id: number): Promise<void> {
    await killContainer(await this.#pod(id));
    await this.#namespace.kubectl('delete', 'pod', `${this.#cluster}-${id}`);
  }

  async freeze(id: number, forMs: number): Promise<void> {
    const pod = await this.#pod(id);
    await killContainer(pod, 'SIGSTOP');
    await sleep(forMs);
    await killContainer(pod, 'SIGCONT');
  }

  async ask<Answer>(id: number, question: (admin: AdminClient) => Promise<Answer>): Promise<Answer> {
    this.#token ??= await this.#readToken();
    const admin = new AdminClient({ url: await this.#adminUrl(id), token: this.#token });
    return question(admin).finally(() => admin.close());
  }

  async partitions(id: number, topic: string): Promise<PartitionInfo[]> {
    const found = await this.ask(id, (admin) => admin.topic(topic));
    if (found === undefined) throw new Error(`broker ${id} knows no topic ${topic}`);
    return found.partitionStates;
  }

  /** A metric without labels, summed over these brokers. */
  async metric(ids: readonly number[], name: string): Promise<number> {
    const values = ids.map(async (id) => {
      const response = await fetch(`${await this.#adminUrl(id)}/metrics`, { signal: AbortSignal.timeout(5000) });
      return Number(new RegExp(`^${name} (.+)$`, 'm').exec(await response.text())?.[1]);
    });
    return (await Promise.all(values)).reduce((sum, value) => sum + value);
  }

  /** Waits until all of these brokers serve, and by their own account every replica is in sync. */
  async untilHealthy(ids: readonly number[]): Promise<void> {
    await until(async () => {
      for (const id of ids) {
        expect(await this.ask(id, (admin) => admin.cluster())).toMatchObject({
          servedBy: { ready: true },
          brokers: { active: ids.length },
          partitions: { underReplicated: 0 },
        });
      }
      expect(await this.metric(ids, 'tidemark_under_replicated_partitions')).toBe(0);
    });
    await this.#namespace.condition(`tmc/${this.#cluster}`, 'Running');
  }

  async #readToken(): Promise<string> {
    const secret = await this.#namespace.get<V1Secret>(`secret/${this.#cluster}-admin-token`);
    return Buffer.from(String(secret.data?.token), 'base64').toString();
  }

  #pod(id: number): Promise<V1Pod> {
    return this.#namespace.get<V1Pod>(`pod/${this.#cluster}-${id}`);
  }

  async #adminUrl(id: number): Promise<string> {
    const address = (await this.#pod(id)).status?.podIP;
    if (address === undefined) throw new Error(`broker ${id} has no address`);
    return `http://${address}:9644`;
  }
}
