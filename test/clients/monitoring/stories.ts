// An hour of a cluster's series, a sample a minute, for promtool.

export const MINUTES = 60;

/** `undefined` is a series that is not served. */
type ValueAt = (minute: number) => number | undefined;

/** Series that differ from those of a healthy cluster, by broker and then by name. */
export type Story = Readonly<Record<number | 'operator', Readonly<Record<string, ValueAt>>>>;

export const between =
  (first: number, end: number, value: number | undefined, otherwise = 0): ValueAt =>
  (minute) =>
    minute >= first && minute < end ? value : otherwise;

export const from = (first: number, value: number | undefined, before = 0): ValueAt =>
  between(first, MINUTES + 1, value, before);

/** A counter that rises by `step` in each of these minutes. */
export const risingAt =
  (minutes: readonly number[], step = 50): ValueAt =>
  (minute) =>
    step * minutes.filter((each) => each <= minute).length;

/** A counter that rises by `step` in every minute from this one on. */
export const risingFrom =
  (first: number, step = 1) =>
  (minute: number): number =>
    step * Math.max(0, minute - first + 1);

export const BROKERS = [0, 1, 2, 3, 4, 5];

const healthyBroker = (id: number): Record<string, number> => ({
  up: 1,
  process_start_time_seconds: -86_400,
  tidemark_active_controller: Number(id === 0),
  ...(id === 0 && { tidemark_lease_age_seconds: 1 }),
  tidemark_leader_partitions: 100,
  tidemark_non_preferred_leader_partitions: 0,
  tidemark_offline_partitions: 0,
  tidemark_under_min_isr_partitions: 0,
  tidemark_under_replicated_partitions: 0,
  tidemark_reassigning_partitions: 0,
  'tidemark_leader_elections_total{kind="unclean"}': 0,
  tidemark_disk_size_bytes: 1000,
  tidemark_disk_free_bytes: 500,
  tidemark_disk_full: 0,
});

const HEALTHY_OPERATOR = {
  up: 1,
  tidemark_operator_leader: 1,
  'tidemark_cluster_reachable{resource_namespace="shop",tidemark_cluster="events"}': 1,
};

/** Where a story plays. `kubernetes` is the external label `cluster`. */
export interface Place {
  readonly kubernetes?: string;
  readonly name?: string;
}

/** A target that is down serves nothing. */
export function inputSeries(
  story: Partial<Story>,
  { kubernetes = '', name: cluster = 'events' }: Place = {},
): { series: string; values: string }[] {
  return [...BROKERS, 'operator' as const].flatMap((id) => {
    const [healthy, target] =
      id === 'operator'
        ? [HEALTHY_OPERATOR, `job="tidemark-operator",namespace="system",cluster="${kubernetes}",instance="${cluster}"`]
        : [
            healthyBroker(id),
            `job="tidemark-broker",namespace="shop",cluster="${kubernetes}",tidemark_cluster="${cluster}",broker="${id}",pod="${cluster}-${id}"`,
          ];
    const all = {
      ...Object.fromEntries(Object.entries(healthy).map(([name, value]) => [name, () => value])),
      ...story[id],
    };
    return Object.entries(all).map(([name, valueAt]) => {
      const sample = (minute: number) =>
        (name === 'up' || all.up(minute) === 1 ? valueAt(minute) : undefined) ?? 'stale';
      return {
        series: (name.includes('{') ? name.replace('{', `{${target},`) : `${name}{${target}}`)
          .replace('cluster="",', '')
          .replaceAll('"events"', `"${cluster}"`),
        values: Array.from({ length: MINUTES + 1 }, (_, minute) => sample(minute)).join(' '),
      };
    });
  });
}

/**
 * A slow roll: each broker is down for five minutes and catches up for three, and the next follows at once.
 * Its leaderships come back five minutes later. Another broker is the controller and reports on it meanwhile.
 */
export function rollingRestart(): Partial<Story> {
  const story = Object.fromEntries(BROKERS.map((id) => [id, {} as Record<string, ValueAt>]));
  const stopOf = (id: number) => 2 + 8 * id;
  for (const id of BROKERS) {
    const [stop, start, inSync] = [stopOf(id), stopOf(id) + 5, stopOf(id) + 8];
    const isController = (minute: number) => (minute < stopOf(0) || minute >= stopOf(1) ? 0 : 1) === id;
    Object.assign(story[id], {
      up: between(stop, start, 0, 1),
      process_start_time_seconds: from(start, 60 * start, -86_400),
      // A scrape can miss the handover.
      tidemark_active_controller: (minute) => Number(isController(minute) && minute !== stopOf(0)),
      tidemark_lease_age_seconds: (minute) => (isController(minute) ? 1 : undefined),
      tidemark_leader_partitions: between(stop, inSync + 5, 0, 100),
    });
    Object.assign(story[id === 0 ? 1 : 0], {
      [`tidemark_out_of_sync_replicas{follower="${id}"}`]: between(stop, inSync, 300),
      [`tidemark_follower_max_lag_seconds{follower="${id}"}`]: (minute) =>
        between(stop, inSync, 60 * (minute - stop))(minute),
      [`tidemark_isr_shrinks_total{follower="${id}",reason="shutdown"}`]: risingAt([stop], 300),
      [`tidemark_isr_expands_total{follower="${id}"}`]: risingAt([start, start + 1, inSync], 100),
    });
    Object.assign(story[(id + 3) % BROKERS.length], {
      tidemark_under_replicated_partitions: between(stop, inSync, 300),
      tidemark_non_preferred_leader_partitions: between(stop, inSync + 5, 100),
    });
  }
  return story;
}

/**
 * Broker 2 is on probation whenever `isOn` gives 1, with all that follows from that: it is out of the ISRs and behind,
 * its loop stalls, and it went in and out of the ISRs before.
 */
export function probation(reason: string, isOn: ValueAt): Partial<Story> {
  const during = (value: number) => (minute: number) => value * (isOn(minute) ?? 0);
  const minutesOn = (minute: number): number => (minute < 0 ? 0 : during(1)(minute) + minutesOn(minute - 1));
  const controller = {
    [`tidemark_broker_on_probation{follower="2",reason="${reason}"}`]: (minute: number) => isOn(minute) || undefined,
    tidemark_under_replicated_partitions: during(300),
    'tidemark_out_of_sync_replicas{follower="2"}': during(300),
    'tidemark_follower_max_lag_seconds{follower="2"}': during(40),
    'tidemark_isr_shrinks_total{follower="2",reason="slow"}': minutesOn,
    'tidemark_isr_shrinks_total{follower="2",reason="fenced"}': minutesOn,
    'tidemark_isr_expands_total{follower="2"}': minutesOn,
  };
  const sick = {
    tidemark_leader_partitions: (minute: number) => 100 - during(100)(minute),
    tidemark_turn_duration_seconds_count: (minute: number) => 1e6 * minute + 60 * minutesOn(minute),
    'tidemark_turn_duration_seconds_bucket{le="0.5"}': (minute: number) => 1e6 * minute,
  };
  return { 0: controller, 2: sick };
}

/** Where two stories have the same series, the later one counts. */
export function together(...stories: readonly Partial<Story>[]): Partial<Story> {
  return Object.fromEntries(BROKERS.map((id) => [id, Object.assign({}, ...stories.map((story) => story[id]))]));
}
