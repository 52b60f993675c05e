// A Cluster's brokers as a list of pools. The top-level fields are the default pool, and what the others fall back on.
import { z } from 'zod';
import { classNameSchema, resourcesSchema, type storageSchema, volumeSizeSchema } from './cluster-capacity.ts';
import { mergePodOptions, type PodOptions, podSchema } from './cluster-pod.ts';
import { type CelRule, celRules } from './kind.ts';
import type { Problem } from './problems.ts';

export const DEFAULT_POOL = 'default';
export const IDS_PER_POOL = 100;
export const MAX_BROKERS = 1000;
export const MAX_POOLS = 20;
/** With the pools that were removed and still hold replicas. */
export const MAX_POOLS_SHOWN = 100;
/** Kubernetes puts a StatefulSet's name and a hash into a label of 63 characters. */
const MAX_STATEFUL_SET_NAME = 52;

const NAME_REMEDY = "a pool's name has lower-case letters, digits and '-', and starts with a letter";
const RESERVED_REMEDY = `the top-level fields are the pool ${DEFAULT_POOL}; use another name`;
const TOO_LONG_REMEDY = `the names of a Cluster and of its pool may have ${MAX_STATEFUL_SET_NAME - 1} characters together`;
const COUNT_REMEDY = `a Cluster needs 1 to ${MAX_BROKERS} brokers, in spec.brokers and its pools together`;
export const CLASS_REMEDY =
  'className cannot be changed, because volumes cannot move to another class. Add a pool of that class, and set the brokers of this one to 0';

export const poolSchema = z.strictObject({
  name: z
    .string()
    .max(MAX_STATEFUL_SET_NAME - 2, TOO_LONG_REMEDY)
    .regex(/^[a-z]([-a-z0-9]*[a-z0-9])?$/, NAME_REMEDY)
    .refine((name) => name !== DEFAULT_POOL, RESERVED_REMEDY)
    .meta({
      description: 'Its StatefulSet is `<cluster>-<name>`. Another name is another pool, to which the data moves.',
      ...celRules({ rule: `self != '${DEFAULT_POOL}'`, message: RESERVED_REMEDY }),
    }),
  brokers: z.int().min(0).max(IDS_PER_POOL).describe('How many brokers it runs.'),
  storage: z
    .strictObject({
      size: volumeSizeSchema.optional().describe('Unset, `spec.storage.size`.'),
      className: classNameSchema.optional().describe('Unset, `spec.storage.className`.'),
    })
    .optional()
    .describe('The volume of each of its brokers.'),
  resources: resourcesSchema.optional().describe('In place of `spec.resources`.'),
  pod: podSchema.omit({ serviceAccountAnnotations: true }).optional().describe('As `spec.pod`, and laid over that.'),
});
export type PoolSpec = z.output<typeof poolSchema>;

export const poolsSchema = z
  .array(poolSchema)
  .max(MAX_POOLS)
  .meta({
    description: 'More brokers, with other volumes, resources or nodes. A pool that is removed is emptied first.',
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': ['name'],
  });

export const poolStatusSchema = z.object({
  name: z.string().max(63).describe('`default` for the top-level fields.'),
  firstId: z.int().optional().describe("Its first broker's id. The others follow."),
  brokers: z.int().optional().describe('How many of its brokers have a Pod.'),
  readyBrokers: z.int().optional().describe('How many are ready.'),
  replicas: z.int().optional().describe('How many replicas they hold.'),
  className: z.string().max(253).optional().describe('The StorageClass of their volumes.'),
});
export type PoolStatus = z.output<typeof poolStatusSchema>;

/** The fields of a spec that make its pools. */
export interface PooledSpec {
  readonly brokers: number;
  readonly storage: z.output<typeof storageSchema>;
  readonly resources?: z.output<typeof resourcesSchema> | undefined;
  readonly pod?: PodOptions | undefined;
  readonly pools?: readonly PoolSpec[] | undefined;
}

/** With all that it takes from the top-level fields. */
export interface Pool extends Omit<PooledSpec, 'pools'> {
  readonly name: string;
}

/** The default pool comes first. */
export function poolsOf(spec: PooledSpec): Pool[] {
  const { brokers, storage, resources, pod, pools = [] } = spec;
  return [{ name: DEFAULT_POOL, brokers, storage, resources, pod }, ...pools.map((pool) => completePool(spec, pool))];
}

export function completePool(spec: PooledSpec, { name, brokers, storage, resources, pod }: PoolSpec): Pool {
  return {
    name,
    brokers,
    storage: { size: storage?.size ?? spec.storage.size, className: storage?.className ?? spec.storage.className },
    resources: resources ?? spec.resources,
    pod: mergePodOptions(spec.pod, pod),
  };
}

export function brokerCountOf({ brokers, pools = [] }: Pick<PooledSpec, 'brokers' | 'pools'>): number {
  return pools.reduce((sum, pool) => sum + pool.brokers, brokers);
}

type Counts = Pick<PooledSpec, 'brokers' | 'pools'> & { readonly drainedBrokers?: readonly number[] | undefined };

/** As far as the spec tells, which does not say what range each pool has. */
export function mayHaveBroker({ brokers, pools = [] }: Counts, id: number): boolean {
  return id < brokers || (id >= IDS_PER_POOL && pools.some((pool) => id % IDS_PER_POOL < pool.brokers));
}

/** How many brokers are to hold replicas. It is too low if the id of a pool that is gone is still among the drained. */
export function memberCountOf(spec: Counts): number {
  return brokerCountOf(spec) - [...new Set(spec.drainedBrokers)].filter((id) => mayHaveBroker(spec, id)).length;
}

/** Names the field that most likely changed which brokers hold replicas. */
export function membersProblem({ brokers, pools, drainedBrokers }: Counts, remedy: string): Problem {
  if (drainedBrokers?.length) return { field: 'spec.drainedBrokers', value: drainedBrokers, remedy };
  if (!pools?.length) return { field: 'spec.brokers', value: brokers, remedy };
  return { field: 'spec.pools', value: pools.map(({ name, brokers }) => ({ name, brokers })), remedy };
}

/** Where a pool's fields are, as in `spec.pools[1]`. */
export function poolField({ pools = [] }: Pick<PooledSpec, 'pools'>, pool: string): string {
  return pool === DEFAULT_POOL ? 'spec' : `spec.pools[${pools.findIndex(({ name }) => name === pool)}]`;
}

const TOTAL = 'self.brokers + (has(self.pools) ? self.pools.map(pool, pool.brokers).sum() : 0)';
export const SOME_BROKERS: CelRule = {
  rule: `${TOTAL} >= 1 && ${TOTAL} <= ${MAX_BROKERS}`,
  message: COUNT_REMEDY,
  fieldPath: '.brokers',
};

const NO_STATUS = '!has(oldSelf.status) || !has(oldSelf.status.pools)';
const hasOtherClass = (pool: string, className: string): string =>
  `oldSelf.status.pools.exists(shown, shown.name == ${pool} && has(shown.className) && shown.className != ${className})`;
const namesClass = (pool: string): string => `has(${pool}.storage) && has(${pool}.storage.className)`;

/** Only the status tells which class is in use. Without one, the operator judges. */
export const POOL_RULES: readonly CelRule[] = [
  {
    rule: `!has(self.spec.pools) || self.spec.pools.all(pool, size(self.metadata.name) + size(pool.name) < ${MAX_STATEFUL_SET_NAME})`,
    message: TOO_LONG_REMEDY,
    fieldPath: '.spec.pools',
  },
  {
    rule: `${NO_STATUS} || !has(self.spec.storage.className) || (has(oldSelf.spec.storage.className) && oldSelf.spec.storage.className == self.spec.storage.className) || !${hasOtherClass(`'${DEFAULT_POOL}'`, 'self.spec.storage.className')}`,
    message: CLASS_REMEDY,
    fieldPath: '.spec.storage.className',
  },
  {
    rule: `${NO_STATUS} || !has(self.spec.pools) || self.spec.pools.all(pool, !(${namesClass('pool')}) || (has(oldSelf.spec.pools) && oldSelf.spec.pools.exists(was, was.name == pool.name && ${namesClass('was')} && was.storage.className == pool.storage.className)) || !${hasOtherClass('pool.name', 'pool.storage.className')})`,
    message: CLASS_REMEDY,
    fieldPath: '.spec.pools',
  },
];

/** What the definition's list keys and rules refuse in a new resource. */
export function refinePools(
  { metadata, spec }: { metadata: { name: string }; spec: PooledSpec },
  context: z.RefinementCtx,
): void {
  const refuse = (path: PropertyKey[], input: unknown, message: string): void =>
    context.addIssue({ code: 'custom', path: ['spec', ...path], input, message });
  const count = brokerCountOf(spec);
  if (count < 1 || count > MAX_BROKERS) refuse(['brokers'], spec.brokers, COUNT_REMEDY);
  const names = spec.pools?.map(({ name }) => name) ?? [];
  for (const [at, name] of names.entries()) {
    if (names.indexOf(name) < at) refuse(['pools', at, 'name'], name, 'another pool has that name');
    if (metadata.name.length + name.length >= MAX_STATEFUL_SET_NAME)
      refuse(['pools', at, 'name'], name, TOO_LONG_REMEDY);
  }
}
