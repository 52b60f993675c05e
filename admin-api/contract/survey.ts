import { z } from 'zod';
import { brokerId, config, count, partitionName } from './fields.ts';
import { OffsetRange, SetAsideTotals } from './set-aside.ts';

const seconds = z.number().min(0);

export const ReplicaLag = z.object({
  ...partitionName,
  follower: brokerId,
  records: count,
  bytes: count,
  seconds,
  /** Its leader does not know where it is, so it may be any amount further behind. */
  isLowerBound: z.boolean().optional(),
});
export type ReplicaLag = z.infer<typeof ReplicaLag>;

/** Past the memory budget these accounts refuse clients. The others make them wait, or give way. */
export const REFUSING_ACCOUNTS = [
  'connections',
  'decoded',
  'groups',
  'partitions',
  'producers',
  'transactions',
] as const;

/** What load has done to a broker in the last five minutes. Names are free text, since later releases add to them. */
const LoadReport = z.object({
  /** The last few turns of its event loop that took half a second or more. */
  stalls: z.array(z.object({ work: z.string(), cause: z.string(), seconds, agoSeconds: seconds })),
  /** The limits that clients have met in that time. `hits` counts from the start of this run. */
  limitsMet: z.array(z.object({ limit: z.string(), hits: count, agoSeconds: seconds })),
  memory: z.object({ budgetBytes: z.number(), usedBytes: z.record(z.string(), z.number()) }),
  descriptorBudget: z.number(),
  /** By how much failovers in quick succession have lengthened its session timeout. */
  addedTimeoutSeconds: seconds,
  /** The last whose changes of the metadata it throttled, as the controller. */
  throttledClient: z.object({ client: z.string(), agoSeconds: seconds }).optional(),
});

/** What one broker says of itself. */
export const BrokerReport = z.object({
  /** Names this run of the process. The totals below start again when it changes. */
  incarnation: z.string(),
  ready: z.boolean(),
  /** Why it is not ready. */
  reason: z.string().optional(),
  /** It acts as the controller now, whatever the metadata says. */
  controller: z.boolean(),
  disk: z.object({
    /** Writes are refused, since no more than the reserve is free. */
    full: z.boolean(),
    /** Null, like the size, if the volume did not answer. */
    freeBytes: count.nullable(),
    sizeBytes: count.nullable(),
    reservedBytes: count,
  }),
  control: z.object({
    hearsController: z.boolean(),
    /** On the holder of the Lease, the time since it last renewed it. */
    leaseAgeSeconds: seconds.nullable(),
    /** Why it cannot reach the metadata store, if it needs to and cannot. */
    storeFailure: z.string().nullable(),
    /** What the store has refused it within the last minute and not taken since, in the store's words. */
    storeRefusal: z.string().optional(),
  }),
  /** How far its machine's clock is ahead of the cluster's time. Missing if it has no other broker to compare with. */
  clockSkewSeconds: z.number().optional(),
  /** Those that this run has committed as the controller. */
  isrShrinks: count,
  isrExpands: count,
  /** Over the followers of the partitions that it leads. */
  maxLagRecords: count,
  maxLagSeconds: seconds,
  /** For each follower that is behind, the few replicas that have been so for longest. The worst is first. */
  lagging: z.array(ReplicaLag),
  /** Release 0.1.0 reports none of what follows. */
  damage: z
    .object({
      /** Ranges that this run has replaced by another replica's bytes. */
      repairedRanges: count,
      /** Ranges that wait for a sound copy, and the first few of them. */
      damagedRanges: count,
      damaged: z.array(OffsetRange),
    })
    .optional(),
  load: LoadReport.optional(),
  /** The time since it was last asked for a survey with `by=operator`, or else since it started. */
  operatorSilentSeconds: seconds.optional(),
  /** The format that its volume is marked with. */
  volumeFormat: count.optional(),
  /** It was started with a next cluster secret or admin token, which it accepts beside the present one. */
  holdsNextSecret: z.boolean().optional(),
  /** What its own settings would give topics if it were the controller, where no cluster-wide setting decides. */
  topicDefaults: config.optional(),
  /** With the first few ranges that are lost. Missing if the volume did not answer. */
  setAside: z.object({ totals: SetAsideTotals, lost: z.array(OffsetRange) }).optional(),
  /** It is still reading its volume, so `setAside` may lack something. */
  isCountingSetAside: z.boolean().optional(),
});
export type BrokerReport = z.infer<typeof BrokerReport>;

export const SurveyedBroker = z.discriminatedUnion('answered', [
  BrokerReport.extend({ id: brokerId, answered: z.literal(true) }),
  z.object({ id: brokerId, answered: z.literal(false), reason: z.string() }),
]);
export type SurveyedBroker = z.infer<typeof SurveyedBroker>;

/** Every broker in the metadata of the one that was asked, by id. */
export const Survey = z.object({ brokers: z.array(SurveyedBroker) });
export type Survey = z.infer<typeof Survey>;
