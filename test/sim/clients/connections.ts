import { partitionOfKey } from '../../../broker/coordination/role.ts';
import { topicNamed } from '../../../broker/metadata/image.ts';
import type { Api } from '../../../broker/protocol/codec/schema.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import type { Request, Response } from '../../support/wire-client.ts';
import type { World } from '../../world/world.ts';
import { NoAnswer, SimulatedClient } from './client.ts';

export const RETRIABLE: readonly number[] = [
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.UNKNOWN_TOPIC_ID,
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.FENCED_LEADER_EPOCH,
  ErrorCode.UNKNOWN_LEADER_EPOCH,
  ErrorCode.OFFSET_NOT_AVAILABLE,
  ErrorCode.REQUEST_TIMED_OUT,
  ErrorCode.COORDINATOR_LOAD_IN_PROGRESS,
  ErrorCode.COORDINATOR_NOT_AVAILABLE,
  ErrorCode.NOT_COORDINATOR,
  ErrorCode.NOT_ENOUGH_REPLICAS,
  ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
  ErrorCode.CONCURRENT_TRANSACTIONS,
  ErrorCode.KAFKA_STORAGE_ERROR,
  ErrorCode.UNSTABLE_OFFSET_COMMIT,
];

/** A partition, or a key that is hashed to one. */
export type Target = readonly [topic: string, at: number | string];

/** Sends each request to its partition's leader, as any broker believes it to be, until the answer is final. */
export class Connections {
  readonly #world: World;
  readonly #client: SimulatedClient;
  readonly #leaders = new Map<string, number>();

  constructor(world: World, name: string) {
    this.#world = world;
    this.#client = new SimulatedClient(world, name);
  }

  forget(): void {
    this.#leaders.clear();
  }

  pause(minMs: number, maxMs: number): Promise<void> {
    return this.#client.pause(minMs, maxMs);
  }

  async ask<Of extends Api, Answer extends { errorCode: number }>(
    target: Target,
    [api, version]: [Of, number],
    body: Request<Of>,
    answerOf: (response: Response<Of>) => Answer,
    beforeRetry?: () => void,
  ): Promise<Answer> {
    for (; ; await this.pause(20, 200)) {
      try {
        await this.#connect(target);
        const answer = answerOf(await this.#client.send(api, body, 1500, version));
        if (!RETRIABLE.includes(answer.errorCode)) return answer;
      } catch (error) {
        if (!(error instanceof NoAnswer)) throw error;
      }
      this.#leaders.delete(target.join());
      beforeRetry?.();
    }
  }

  async #connect([topic, at]: Target): Promise<void> {
    const { dice, machines } = this.#world;
    const image = dice.pick(machines).broker?.image;
    const partitions = (image && topicNamed(image, topic)?.partitions) ?? [];
    const believed = partitions[typeof at === 'number' ? at : partitionOfKey(at, partitions.length)]?.leader;
    const machine = machines[this.#leaders.get([topic, at].join()) ?? believed];
    if (machine === undefined) throw new NoAnswer();
    this.#leaders.set([topic, at].join(), machine.id);
    await this.#client.connect(machine);
  }
}
