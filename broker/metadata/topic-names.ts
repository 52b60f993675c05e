export const OFFSETS_TOPIC = '__consumer_offsets';

export const INTERNAL_TOPICS: readonly string[] = [OFFSETS_TOPIC, '__transaction_state', '__share_group_state'];

/** Kafka keeps its metadata under this name, which no topic may have. */
export const KRAFT_METADATA_TOPIC = '__cluster_metadata';

/** Kafka's coordinators own these. Clients may read them, and not write them. */
export function isInternalTopic(name: string): boolean {
  return INTERNAL_TOPICS.includes(name);
}

export function isLegalTopicName(name: string): boolean {
  return /^[\w.-]{1,249}$/.test(name) && name !== '.' && name !== '..';
}

/** As in Kafka, two topics may not have names that differ only in "." and "_". */
export function collisionKey(name: string): string {
  return name.replaceAll('.', '_');
}
