/** Kafka's feature flags, at the levels that Tidemark always has. Those that are left out are at level 0. */
export const FEATURE_LEVELS: ReadonlyMap<string, number> = new Map([
  ['eligible.leader.replicas.version', 1],
  ['group.version', 1],
  // 4.3-IV0. UIs look the level up in a table to learn the release, and hide features if it is newer than the table.
  ['metadata.version', 30],
  ['transaction.version', 2],
]);
