import type { ResultOf } from '../controller-api/requests.ts';
import { NO_LEADER, topicNamed } from '../metadata/image.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import { type CoordinatorContext, partitionOfKey, type Role, type Table } from './role.ts';

const CREATION_TIMEOUT_MS = 2000;

type Context = Pick<CoordinatorContext, 'image' | 'controller'>;
type Topic = Pick<Role<Table>, 'topic' | 'newTopic'>;

/** The internal topic that holds one kind of coordinator's state. Any broker can create it, and find a key in it. */
export class StateTopic {
  readonly #context: Context;
  readonly #role: Topic;
  #creation: Promise<ResultOf<'createTopics'>[]> | undefined;

  constructor(context: Context, role: Topic) {
    this.#context = context;
    this.#role = role;
  }

  get name(): string {
    return this.#role.topic;
  }

  /** Creates the topic unless it exists. A refusal says why it is still missing. */
  async ensureTopic(): Promise<OrRefusal<null>> {
    const { topic } = this.#role;
    const exists = (): boolean => this.#context.image.topicIdsByName.has(topic);
    if (exists()) return accept(null);
    this.#creation ??= this.#context.controller
      .request('createTopics', [this.#role.newTopic()], { timeoutMs: CREATION_TIMEOUT_MS })
      .finally(() => {
        this.#creation = undefined;
      });
    const [outcome] = await this.#creation;
    if (exists() || outcome?.ok !== false) return accept(null);
    return refuse(ErrorCode.COORDINATOR_NOT_AVAILABLE, `${topic} cannot be created. ${outcome.message}`);
  }

  /** Undefined while the topic does not exist. */
  partitionOf(key: string): number | undefined {
    const partitions = topicNamed(this.#context.image, this.#role.topic)?.partitions;
    return partitions && partitionOfKey(key, partitions.length);
  }

  /** The id of the key's coordinator, or -1. */
  locate(key: string): number {
    const partitions = topicNamed(this.#context.image, this.#role.topic)?.partitions;
    return partitions?.[partitionOfKey(key, partitions.length)]?.leader ?? NO_LEADER;
  }
}
