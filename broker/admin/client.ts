import { z } from 'zod';
import { JsonEndpoint, type JsonRequest } from '../store/adapters/json-endpoint.ts';
import { type PutUser, UserInfo, UserList } from './access-contract.ts';
import {
  type BrokerInfo,
  BrokerList,
  type CancelReassignments,
  type ChangeLayout,
  ClusterConfig,
  ClusterInfo,
  type CreateTopic,
  type ElectLeaders,
  ErrorBody,
  GroupInfo,
  GroupList,
  LayoutInfo,
  type OpenTransaction,
  type PartitionDetail,
  PartitionList,
  type PartitionQuery,
  type PartitionResult,
  PartitionResults,
  type Reassign,
  ReassignmentList,
  StopAnswer,
  Survey,
  TopicInfo,
  TopicList,
  type TopicSummary,
  TransactionList,
  type UpdateTopic,
} from './contract.ts';

/** Longer than a broker waits for the controller, so that the broker's own explanation arrives. */
const DEFAULT_TIMEOUT_MS = 15_000;

export interface AdminClientOptions {
  /** Such as http://127.0.0.1:9644. */
  readonly url: string;
  readonly token: string;
  /** For https, the certificates to trust, as PEM. */
  readonly ca?: string;
  /** The name that the certificate must have, if not the URL's host. */
  readonly servername?: string;
  readonly timeoutMs?: number;
}

export class AdminError extends Error {
  /** The code of the contract's `ApiError`, or UNREACHABLE or BAD_RESPONSE. */
  readonly code: string;
  /** Undefined if no answer came. */
  readonly status: number | undefined;

  constructor(code: string, message: string, status?: number) {
    super(message);
    this.code = code;
    this.status = status;
  }

  /** The same request may succeed later or on another broker. It may also have taken effect already. */
  get retriable(): boolean {
    return this.status === undefined || this.status >= 500 || this.status === 429;
  }
}

/** Calls one broker's /v1. Every method rejects with an `AdminError`. */
export class AdminClient {
  readonly #endpoint: JsonEndpoint;
  readonly #token: string;
  readonly #timeoutMs: number;

  constructor(options: AdminClientOptions) {
    this.#endpoint = new JsonEndpoint(options.url, { ca: options.ca, servername: options.servername });
    this.#token = options.token;
    this.#timeoutMs = options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  }

  cluster(): Promise<ClusterInfo> {
    return this.#call('GET', '/v1/cluster', ClusterInfo);
  }

  /** What each broker says of itself. It needs no controller, and a silent broker delays it by a second. */
  survey(): Promise<Survey> {
    return this.#call('GET', '/v1/survey', Survey);
  }

  async orderRebuild(): Promise<void> {
    await this.#call('POST', '/v1/cluster/rebuild', z.unknown());
  }

  async brokers(): Promise<BrokerInfo[]> {
    return (await this.#call('GET', '/v1/brokers', BrokerList)).brokers;
  }

  mayStop(brokerId: number): Promise<StopAnswer> {
    return this.#call('GET', `/v1/brokers/${brokerId}/may-stop`, StopAnswer);
  }

  layout(): Promise<LayoutInfo> {
    return this.#call('GET', '/v1/layout', LayoutInfo);
  }

  changeLayout(change: ChangeLayout): Promise<LayoutInfo> {
    return this.#call('PATCH', '/v1/layout', LayoutInfo, change);
  }

  async config(): Promise<ClusterConfig['config']> {
    return (await this.#call('GET', '/v1/config', ClusterConfig.loose())).config;
  }

  async replaceConfig(config: ClusterConfig['config']): Promise<void> {
    await this.#call('PUT', '/v1/config', z.unknown(), { config });
  }

  async topics(): Promise<TopicSummary[]> {
    return (await this.#call('GET', '/v1/topics', TopicList)).topics;
  }

  /** Undefined if there is no such topic. */
  async topic(name: string): Promise<TopicInfo | undefined> {
    try {
      return await this.#call('GET', topicPath(name), TopicInfo);
    } catch (error) {
      if (error instanceof AdminError && error.code === 'UNKNOWN_TOPIC_OR_PARTITION') return undefined;
      throw error;
    }
  }

  createTopic(topic: CreateTopic): Promise<TopicInfo> {
    return this.#call('POST', '/v1/topics', TopicInfo, topic);
  }

  updateTopic(name: string, update: UpdateTopic): Promise<TopicInfo> {
    return this.#call('PATCH', topicPath(name), TopicInfo, update);
  }

  async deleteTopic(name: string): Promise<void> {
    await this.#call('DELETE', topicPath(name), z.unknown());
  }

  async partitions({ topic, only }: PartitionQuery = {}): Promise<PartitionDetail[]> {
    return (await this.#call('GET', `/v1/partitions?${queryOf({ topic, only })}`, PartitionList)).partitions;
  }

  groups(): Promise<GroupList> {
    return this.#call('GET', '/v1/groups', GroupList);
  }

  group(id: string): Promise<GroupInfo> {
    return this.#call('GET', `/v1/groups/${encodeURIComponent(id)}`, GroupInfo);
  }

  async transactions(): Promise<OpenTransaction[]> {
    return (await this.#call('GET', '/v1/transactions', TransactionList)).transactions;
  }

  async electLeaders(request: ElectLeaders): Promise<PartitionResult[]> {
    return (await this.#call('POST', '/v1/elections', PartitionResults, request)).results;
  }

  reassignments(): Promise<ReassignmentList> {
    return this.#call('GET', '/v1/reassignments', ReassignmentList);
  }

  async reassign(request: Reassign): Promise<PartitionResult[]> {
    return (await this.#call('POST', '/v1/reassignments', PartitionResults, request)).results;
  }

  async cancelReassignments({ topic, partition }: CancelReassignments = {}): Promise<PartitionResult[]> {
    const query = queryOf({ topic, partition });
    return (await this.#call('DELETE', `/v1/reassignments?${query}`, PartitionResults)).results;
  }

  /** Ends the throttle of all reassignments, finished or not. */
  async liftThrottle(): Promise<void> {
    await this.#call('DELETE', '/v1/reassignments/throttle', z.unknown());
  }

  async users(): Promise<UserInfo[]> {
    return (await this.#call('GET', '/v1/users', UserList)).users;
  }

  /** Undefined if there is no such user. */
  user(name: string): Promise<UserInfo | undefined> {
    return this.#call('GET', userPath(name), UserInfo).catch((error: AdminError) =>
      error.code === 'NOT_FOUND' ? undefined : Promise.reject(error),
    );
  }

  putUser(name: string, user: PutUser): Promise<UserInfo> {
    return this.#call('PUT', userPath(name), UserInfo, user);
  }

  /** Succeeds also if there was none. */
  async deleteUser(name: string): Promise<void> {
    await this.#call('DELETE', userPath(name), z.unknown());
  }

  close(): void {
    this.#endpoint.close();
  }

  async #call<Body>(
    method: JsonRequest['method'],
    path: string,
    schema: z.ZodType<Body>,
    body?: unknown,
  ): Promise<Body> {
    const response = await this.#endpoint
      .call({ method, path, body, token: this.#token, timeoutMs: this.#timeoutMs })
      .catch((error: Error) => Promise.reject(new AdminError('UNREACHABLE', error.message)));
    if (response.status < 300) {
      const answer = schema.safeParse(response.body);
      if (answer.success) return answer.data;
    }
    const { code, message } = ErrorBody.safeParse(response.body).data?.error ?? {
      code: 'BAD_RESPONSE',
      message: `${method} ${this.#endpoint.url}${path}: the answer (status ${response.status}) is not a Tidemark broker's`,
    };
    throw new AdminError(code, message, response.status);
  }
}

function topicPath(name: string): string {
  return `/v1/topics/${encodeURIComponent(name)}`;
}

function userPath(name: string): string {
  return `/v1/users/${encodeURIComponent(name)}`;
}

function queryOf(values: Record<string, string | number | undefined>): URLSearchParams {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) if (value !== undefined) query.set(name, String(value));
  return query;
}
