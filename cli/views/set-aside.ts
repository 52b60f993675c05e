import type { SetAsideFile } from '../../admin-api/contract.ts';
import { table } from '../terminal/style.ts';
import { bytes, offsetsNamed } from '../terminal/text.ts';

export type BrokerFile = SetAsideFile & { readonly broker: number };

export function renderFiles(files: readonly BrokerFile[]): string[] {
  if (files.length === 0) return [];
  const rows = files.map((file) => [
    ...[String(file.broker), file.kind, bytes(file.bytes), file.path, file.lost ? offsetsNamed(file.lost) : '-'],
  ]);
  return table(['BROKER', 'KIND', '>SIZE', 'PATH', 'LOST'], rows);
}
