import type { OffsetRange, SetAsideFile, SetAsideTotals } from '../../broker/admin/contract.ts';
import { table } from '../terminal/style.ts';
import { bytes } from '../terminal/text.ts';

export type BrokerFile = SetAsideFile & { readonly broker: number };

export function renderFiles(files: readonly BrokerFile[]): string[] {
  if (files.length === 0) return [];
  const rows = files.map((file) => [
    ...[String(file.broker), file.kind, bytes(file.bytes), file.path, file.lost ? offsetsNamed(file.lost) : '-'],
  ]);
  return table(['BROKER', 'KIND', '>SIZE', 'PATH', 'LOST'], rows);
}

/** Without separators, so that an offset can be pasted into a command. */
export function offsetsNamed({ firstOffset, nextOffset }: OffsetRange): string {
  return nextOffset - firstOffset === 1 ? `offset ${firstOffset}` : `offsets ${firstOffset} to ${nextOffset - 1}`;
}

export function sumOf({ lost, damaged, log }: SetAsideTotals): { files: number; bytes: number } {
  return { files: lost.files + damaged.files + log.files, bytes: lost.bytes + damaged.bytes + log.bytes };
}
