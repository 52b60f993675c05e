import { FIRST_FORMAT } from '../protocol/formats.ts';
import type { ConfigValues } from '../settings/setting.ts';
import type { BrokerState } from './entities/brokers.ts';
import { type EntityMaps, mapEntities } from './entities/table.ts';
import type { PartitionShape, PartitionState, TopicState } from './entities/topics.ts';
import type { Absence, FillingVolume } from './healing.ts';
import { EMPTY_INDEX, type MetadataIndex } from './index/metadata-index.ts';
import type { Hold, Probation } from './probation.ts';

export const NO_LEADER = -1;

/** What an administrator wants of the brokers. */
export interface Layout {
  /** The cluster is to consist of this many, with ids from 0. Null if it consists of all that register. */
  readonly brokers: number | null;
  /** Only these of those ids, if there are gaps. Read both through members.ts. */
  readonly members?: readonly number[];
  /** They lead only where no other replica is in sync. */
  readonly demoted: readonly number[];
  /** While a balancing is due, the brokers that may be given replicas by it. With none, it only evens the leaders. */
  readonly balancingTargets: readonly number[] | null;
  /** That balancing leaves alone the topics that were placed by hand. */
  readonly keepsManual?: true;
  /** The controller balances by load unasked. */
  readonly autoBalance?: true;
  /** How many recent rounds of that lengthen the wait for the next. Absent until partitions were first placed by load. */
  readonly balanceRounds?: number;
  /** A broker's zone has changed, so replicas that share a zone are to be moved apart. */
  readonly spreading?: true;
  /** How many there have ever been. It is here because format 1 lets no other record of the cluster gain a field. */
  readonly uncleanElections?: number;
  /** By broker id. It is here for the same reason, and because it must outlast the broker's registration. */
  readonly probation?: Readonly<Record<number, Probation>>;
  /** By broker id, of its present or last probation. */
  readonly holds?: Readonly<Record<number, Hold>>;
  /** Brokers that are expected to stop, so that their partitions need the replicas of those on probation. */
  readonly aboutToStop?: readonly number[];
  /** By broker id, as are the filling volumes. Both are here for the same reason. */
  readonly absences?: Readonly<Record<number, Absence>>;
  readonly fillingVolumes?: Readonly<Record<number, FillingVolume>>;
}

export interface PartitionId {
  readonly topicId: string;
  readonly partition: number;
}

/** The first commit of a controller epoch. */
export interface EpochStart {
  readonly controllerEpoch: number;
  readonly version: number;
  readonly hash: string;
}

/**
 * All of a cluster's metadata at one version. It never changes; a commit makes a new one that shares what it can.
 * Beside these fields it has a map for each entity in `entities/table.ts`, such as `brokers` and `topics`.
 */
export interface ClusterImage extends EntityMaps {
  /** What the cluster writes. Each commit and snapshot names it, so it needs no record. */
  readonly format: number;
  readonly clusterId: string;
  readonly controllerId: number;
  readonly controllerEpoch: number;
  /** How often the metadata was rebuilt from the brokers' copies. A rebuild supersedes every copy from before it. */
  readonly rebuilds: number;
  readonly version: number;
  /** Covers this commit and all before it. */
  readonly hash: string;
  readonly epochStarts: readonly EpochStart[];
  readonly layout: Layout;
  /** Topic settings from the cluster-wide settings, else from the controller's own. They are metadata so that all brokers agree on them. */
  readonly topicDefaults: ConfigValues;
  readonly nextProducerId: number;
  readonly topicIdsByName: ReadonlyMap<string, string>;
  /** Ask it through `index/queries.ts`, rather than walk all topics. */
  readonly index: MetadataIndex;
}

export const EMPTY_IMAGE: ClusterImage = {
  format: FIRST_FORMAT,
  clusterId: '',
  controllerId: -1,
  controllerEpoch: 0,
  rebuilds: 0,
  version: 0,
  hash: '',
  epochStarts: [],
  layout: { brokers: null, demoted: [], balancingTargets: null },
  topicDefaults: {},
  nextProducerId: 0,
  ...(mapEntities(() => new Map()) as EntityMaps),
  topicIdsByName: new Map(),
  index: EMPTY_INDEX,
};

export function topicNamed(image: ClusterImage, name: string): TopicState | undefined {
  const id = image.topicIdsByName.get(name);
  return id === undefined ? undefined : image.topics.get(id);
}

export function partitionOf(image: ClusterImage, id: PartitionId): PartitionState | undefined {
  return image.topics.get(id.topicId)?.partitions[id.partition];
}

export function partitionKey(id: PartitionId): string {
  return `${id.topicId}/${id.partition}`;
}

/** Whether the controller takes the broker to be up. What it may do is its standing, in standing.ts. */
export function isActive(broker: BrokerState | undefined): broker is BrokerState {
  return broker !== undefined && !broker.fenced && !broker.shuttingDown;
}

/** Replicas that are still being added do not count, so that a reassignment changes nothing until it completes. */
export function replicationFactor(state: PartitionShape): number {
  return state.replicas.length - state.adding.length;
}
