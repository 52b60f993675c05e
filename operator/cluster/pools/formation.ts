// A Pod is marked with the brokers that it waits for before it forms a new cluster.
import { idsBelow, isPlainSize } from '../../../broker/metadata/members.ts';
import type { BrokerPlace } from '../../../kube/broker-map.ts';

/** Their number, or with pools their ids in brackets. */
export function formationMark(brokers: readonly BrokerPlace[]): string {
  const ids = brokers.map(({ id }) => id);
  return isPlainSize(ids) ? String(ids.length) : `[${ids}]`;
}

export function awaitsOthersThan(mark: string | undefined, brokers: readonly BrokerPlace[]): boolean {
  const numbers = mark?.match(/\d{1,5}/g)?.map(Number) ?? [];
  const awaited = mark?.startsWith('[') ? numbers : idsBelow(numbers[0] ?? 0);
  return awaited.some((id) => !brokers.some((broker) => broker.id === id));
}
