import type { TopicState } from '../../metadata/entities/topics.ts';
import type { Ids } from '../../metadata/id-lists.ts';
import type { ClusterImage } from '../../metadata/image.ts';
import { shapeGroups } from '../../metadata/index/queries.ts';
import { pinnedZone, targetReplicas, usableBrokers } from '../../metadata/layout.ts';
import { neighbours, type Site, siteOf } from '../../metadata/spread.ts';
import { type Standing, standingOf } from '../../metadata/standing.ts';
import { least } from './least.ts';

interface Load extends Site {
  readonly id: number;
  readonly standing: Standing;
  leaders: number;
  replicas: number;
  topicLeaders: number;
  topicReplicas: number;
}

/** Spreads replicas over nodes first, then over zones, then evenly within the topic, then evenly over the cluster. */
export class Placement {
  readonly #loads = new Map<number, Load>();
  /** How often one broker is next in line to another, so that a lost broker's leaderships spread out. */
  readonly #successions = new Map<string, number>();
  partitionCount = 0;

  constructor(image: ClusterImage) {
    for (const broker of usableBrokers(image)) {
      const { id } = broker;
      const counts = { leaders: 0, replicas: 0, topicLeaders: 0, topicReplicas: 0 };
      this.#loads.set(id, { id, ...siteOf(broker), standing: standingOf(image, id), ...counts });
    }
    for (const { shape, count } of shapeGroups(image)) this.count(targetReplicas(shape), count);
  }

  count(replicas: Ids, partitions = 1): void {
    this.partitionCount += partitions;
    for (const [rank, id] of replicas.entries()) this.#add(this.#loads.get(id), rank, partitions);
    this.#noteSuccession(replicas, partitions);
  }

  /** The replicas of `count` more partitions of a topic. There must be `factor` brokers. */
  place(topic: Pick<TopicState, 'partitions' | 'leaderZones'>, count: number, factor: number): Ids[] {
    const existing = topic.partitions;
    const loads = [...this.#loads.values()];
    for (const load of loads) {
      load.topicLeaders = existing.filter(({ replicas }) => replicas[0] === load.id).length;
      load.topicReplicas = existing.filter(({ replicas }) => replicas.includes(load.id)).length;
    }
    const rows = Array.from({ length: count }, (_, index) => {
      const zone = pinnedZone(topic, existing.length + index);
      // A lone replica on a broker that is down would leave the partition without a leader from the start.
      const isUnsuitable = (load: Load): number =>
        Number(load.zone !== zone || (factor === 1 && !load.standing.mayLead));
      const leader = leastLoaded(loads, (load) => [
        isUnsuitable(load),
        Number(!load.standing.mayLead),
        load.topicLeaders,
        load.leaders,
        load.replicas,
      ]);
      this.#add(leader, 0);
      return [leader];
    });
    this.partitionCount += count;
    return rows.map((row) => {
      while (row.length < factor) {
        const others = loads.filter((load) => !row.includes(load));
        const follower = leastLoaded(others, (load) => [
          ...neighbours(load, row),
          Number(!load.standing.mayJoinIsr),
          load.topicReplicas,
          load.replicas,
          this.#successions.get(`${row[0]?.id}>${load.id}`) ?? 0,
        ]);
        this.#add(follower, row.length);
        row.push(follower);
      }
      const [leader = 0, ...followers] = row.map(({ id }) => id);
      const successions = (id: number): number => this.#successions.get(`${leader}>${id}`) ?? 0;
      const replicas = [leader, ...followers.sort((a, b) => successions(a) - successions(b))];
      this.#noteSuccession(replicas);
      return replicas;
    });
  }

  #add(load: Load | undefined, rank: number, partitions = 1): void {
    if (load === undefined) return;
    load.replicas += partitions;
    load.topicReplicas += partitions;
    if (rank > 0) return;
    load.leaders += partitions;
    load.topicLeaders += partitions;
  }

  #noteSuccession([leader, next]: Ids, partitions = 1): void {
    const key = `${leader}>${next}`;
    this.#successions.set(key, (this.#successions.get(key) ?? 0) + partitions);
  }
}

function leastLoaded(loads: readonly Load[], scoreOf: (load: Load) => number[]): Load {
  const load = least(loads, scoreOf);
  if (load === undefined) throw new Error('there are fewer brokers than replicas');
  return load;
}
