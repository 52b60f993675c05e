import { ACLS, QUOTAS, USERS } from './access.ts';
import { BROKER_CONFIGS, BROKERS } from './brokers.ts';
import type { Entity, TypedRecord } from './entity.ts';
import { TOMBSTONES } from './tombstones.ts';
import { TOPICS } from './topics.ts';

/**
 * Each entry gives the image a map of that name and the delta its changes, and has its records checked, applied and put
 * into snapshots. Snapshots are written in this order.
 */
export const ENTITIES = {
  brokers: BROKERS,
  brokerConfigs: BROKER_CONFIGS,
  topics: TOPICS,
  users: USERS,
  acls: ACLS,
  quotas: QUOTAS,
  tombstones: TOMBSTONES,
};

export type EntityName = keyof typeof ENTITIES;

type TypesOf<Name extends EntityName> =
  (typeof ENTITIES)[Name] extends Entity<infer Key, infer Value, infer Of>
    ? { key: Key; value: Value; record: Of }
    : never;

export type KeyOf<Name extends EntityName> = TypesOf<Name>['key'];
export type ValueOf<Name extends EntityName> = TypesOf<Name>['value'];
export type EntityRecord = { [Name in EntityName]: TypesOf<Name>['record'] }[EntityName];
export type EntityMaps = { readonly [Name in EntityName]: ReadonlyMap<KeyOf<Name>, ValueOf<Name>> };

export const ENTITY_NAMES = Object.keys(ENTITIES) as EntityName[];

/** An entity's declaration without its own types, for the code that treats all of them alike. */
export function entityNamed(name: EntityName): Entity<unknown, NonNullable<unknown>, TypedRecord> {
  return ENTITIES[name] as unknown as Entity<unknown, NonNullable<unknown>, TypedRecord>;
}

export function mapEntities<Result>(resultOf: (name: EntityName) => Result): Record<EntityName, Result> {
  return Object.fromEntries(ENTITY_NAMES.map((name) => [name, resultOf(name)])) as Record<EntityName, Result>;
}
