import type { Acl, AclFilter } from '../metadata/acls.ts';
import type { PartitionId } from '../metadata/image.ts';
import type { StopVerdict } from '../metadata/may-stop.ts';
import type { QuotaEntity, QuotaKind, QuotaRates } from '../metadata/quotas.ts';
import type { ScramCredentials } from '../metadata/users.ts';
import type { OrRefusal } from '../protocol/error-codes.ts';
import type { ScramMechanism } from '../protocol/scram-mechanisms.ts';
import type { ConfigValues } from '../settings/setting.ts';

export interface NewTopic {
  readonly name: string;
  /** Absent for the cluster's default. */
  readonly partitions?: number;
  readonly replicas?: number;
  /** Each partition's replicas, in place of the two counts. */
  readonly assignment?: readonly (readonly number[])[];
  readonly leaderZones?: readonly string[];
  /** Left out, it is true unless there is an assignment. */
  readonly autoBalance?: boolean;
  /** As the user wrote it. The controller validates it. */
  readonly config: ConfigValues;
}

export interface CreatedTopic {
  readonly topicId: string;
  readonly partitions: number;
  readonly replicas: number;
  readonly config: ConfigValues;
}

export interface NewPartitions {
  readonly name: string;
  /** The total that the topic should have. */
  readonly count: number;
  /** The replicas of each added partition. */
  readonly assignment?: readonly (readonly number[])[];
}

export type TopicReference = { readonly name: string } | { readonly topicId: string };

export interface TopicIdentity {
  readonly name: string;
  readonly topicId: string;
}

export interface TopicConfigChange {
  readonly name: string;
  /** Replaces all of the topic's own settings, unless `unset` is given. */
  readonly config: ConfigValues;
  /** With it, the settings that neither it nor `config` names are kept. */
  readonly unset?: readonly string[];
}

export interface BrokerConfigChange {
  /** ALL_BROKERS for the settings that hold wherever a broker has none of its own. */
  readonly brokerId: number;
  /** Replaces all of the broker's dynamic settings, unless `unset` is given, as for a topic. */
  readonly config: ConfigValues;
  readonly unset?: readonly string[];
}

export interface Election extends PartitionId {
  /** An unclean election takes the longest log among the live replicas of a partition that has no leader. */
  readonly kind: 'preferred' | 'unclean';
}

export interface Reassignment extends PartitionId {
  /** Null cancels the reassignment that is under way. */
  readonly replicas: readonly number[] | null;
}

/** What is left out stays as it is. */
export interface TopicGoal {
  readonly name: string;
  readonly replicas?: number;
  /** Empty ends the pinning. */
  readonly leaderZones?: readonly string[];
}

/** What is left out stays as it is. */
export interface TopicChange extends TopicGoal {
  /** The total. The present count is no error. */
  readonly partitions?: number;
  readonly autoBalance?: boolean;
  readonly settings?: Omit<TopicConfigChange, 'name'>;
}

/** What is left out stays as it is. */
export interface LayoutChange {
  readonly brokers?: number;
  /** In place of a size. */
  readonly members?: readonly number[];
  readonly demoted?: readonly number[];
  /** True starts a balancing of all brokers. False ends any, once the moves under way are done. */
  readonly balance?: boolean;
  /** That balancing leaves alone the topics that were placed by hand. */
  readonly keepManual?: boolean;
  readonly autoBalance?: boolean;
}

export interface CredentialChange {
  readonly name: string;
  readonly set: ScramCredentials;
  readonly remove: readonly ScramMechanism[];
}

export interface QuotaChange {
  readonly entity: QuotaEntity;
  readonly set: QuotaRates;
  readonly remove: readonly QuotaKind[];
}

/** All that a user is to have. */
export interface UserDeclaration {
  readonly name: string;
  /** Left out, they stay as they are. */
  readonly scram?: ScramCredentials;
  readonly acls: readonly Omit<Acl, 'principal'>[];
  readonly rates: QuotaRates;
  /** The parts that stay as they are. They still hold what the asking broker knows, which a 0.1.0 controller goes by. */
  readonly keep?: readonly ('acls' | 'rates')[];
  /** Left out, each of these stays as it is, and null removes it. */
  readonly certificateSeries?: string | null;
  readonly managedUnder?: string | null;
}

export interface ProducerIdBlock {
  readonly first: number;
  readonly count: number;
}

/** What any broker may ask of the controller: one item of each request, and the value that it yields. */
export interface ControllerRequests {
  createTopics: { item: NewTopic; value: CreatedTopic };
  createPartitions: { item: NewPartitions; value: null };
  deleteTopics: { item: TopicReference; value: TopicIdentity };
  configureTopics: { item: TopicConfigChange; value: null };
  changeTopics: { item: TopicChange; value: null };
  configureBrokers: { item: BrokerConfigChange; value: null };
  electLeaders: { item: Election; value: null };
  reassignPartitions: { item: Reassignment; value: null };
  setTopicGoals: { item: TopicGoal; value: null };
  changeLayout: { item: LayoutChange; value: null };
  /** The item is the format that the cluster is to write. */
  upgradeFormat: { item: number; value: null };
  mayStop: { item: number; value: StopVerdict };
  createAcls: { item: Acl; value: null };
  deleteAcls: { item: AclFilter; value: Acl[] };
  changeCredentials: { item: CredentialChange; value: null };
  changeQuotas: { item: QuotaChange; value: null };
  declareUsers: { item: UserDeclaration; value: null };
  deleteUsers: { item: string; value: null };
  reserveProducerIds: { item: null; value: ProducerIdBlock };
  /** Forms or rebuilds the cluster from the brokers that have reported, without waiting for the others. */
  orderRebuild: { item: null; value: null };
}

export type RequestName = keyof ControllerRequests;
export type ItemOf<Name extends RequestName> = ControllerRequests[Name]['item'];
export type ResultOf<Name extends RequestName> = OrRefusal<ControllerRequests[Name]['value']>;

/** The Kafka client for which a broker asks. The controller keeps its quotas and its share of the commits by this. */
export interface Requester {
  readonly userName: string;
  readonly clientId: string;
  /** Tells it from the broker's other connections. */
  readonly connection: number;
  /** It knows THROTTLING_QUOTA_EXCEEDED, and so is refused where an older client is served and then muted (KIP-599). */
  readonly isStrict: boolean;
}

export interface RequestOptions {
  readonly timeoutMs: number;
  readonly validateOnly?: boolean;
  readonly requester?: Requester;
  /** Called before the outcomes are given, if the requester is to hold back. */
  readonly onThrottled?: (throttleMs: number) => void;
}

export interface ControllerClient {
  /**
   * Gives one outcome per item, in order, and never rejects. By then the change is committed and is in this broker's
   * image. REQUEST_TIMED_OUT leaves it unknown whether the change was made.
   */
  request<Name extends RequestName>(
    name: Name,
    items: readonly ItemOf<Name>[],
    options: RequestOptions,
  ): Promise<ResultOf<Name>[]>;
}
