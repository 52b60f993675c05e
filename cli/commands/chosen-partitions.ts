export function checkPartition(topic: string, partitionCount: number, partition: number | undefined): void {
  if (partition === undefined || partition < partitionCount) return;
  throw new Error(`Topic ${topic} has partitions 0 to ${partitionCount - 1}, and no ${partition}.`);
}

/** Those of the partitions that `--partition` names, or all. */
export function chosen<Item extends { partition: number }>(
  topic: string,
  all: readonly Item[],
  partition?: number,
): Item[] {
  checkPartition(topic, all.length, partition);
  return all.filter((each) => partition === undefined || each.partition === partition);
}
