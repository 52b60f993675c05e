import type { PartitionResult } from '../../broker/admin/contract.ts';
import { bad } from '../terminal/style.ts';
import { listed, partitionNamed } from '../terminal/text.ts';

/** Those of the partitions that `--partition` names, or all. */
export function chosen<Item extends { partition: number }>(
  topic: string,
  all: readonly Item[],
  partition?: number,
): Item[] {
  if (partition === undefined) return [...all];
  if (partition >= all.length)
    throw new Error(`Topic ${topic} has partitions 0 to ${all.length - 1}, and no ${partition}.`);
  return all.filter((each) => each.partition === partition);
}

/** One line for each distinct refusal. */
export function renderRefusals(results: readonly PartitionResult[]): string[] {
  const byMessage = new Map<string, string[]>();
  for (const { error, ...name } of results) {
    if (error === undefined) continue;
    const names = byMessage.get(error.message) ?? [];
    names.push(partitionNamed(name));
    byMessage.set(error.message, names);
  }
  return [...byMessage].map(([message, names]) => `${bad('✗')} ${listed(names)}: ${message}`);
}

export function failIfRefused(results: readonly PartitionResult[]): void {
  if (results.some(({ error }) => error !== undefined)) process.exitCode = 1;
}
