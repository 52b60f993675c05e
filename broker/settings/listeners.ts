import { type Address, formatAddress } from '../host/network.ts';
import type { Parsed, ValueType } from './value-types.ts';

export type Listeners = Readonly<Record<string, Address>>;

const ENTRY = /^([A-Za-z][\w-]*):\/\/(?:\[([\da-fA-F:.]+)\]|([\w.-]*)):(\d{1,5})$/;

export const listenerList: ValueType<Listeners> = {
  name: 'list',
  expected: 'NAME://host:port entries with distinct names, separated by commas',
  parse(text): Parsed<Listeners> | undefined {
    const byName = new Map<string, Address>();
    for (const entry of text === '' ? [] : text.split(',')) {
      const [, written, bracketed, plain, port] = ENTRY.exec(entry.trim()) ?? [];
      const name = written?.toUpperCase();
      if (name === undefined || byName.has(name) || Number(port) > 65535) return undefined;
      byName.set(name, { host: bracketed ?? (plain || '0.0.0.0'), port: Number(port) });
    }
    const value = Object.fromEntries(byName);
    return { value, canonical: formatListeners(value) };
  },
};

export function formatListeners(listeners: Listeners): string {
  return Object.entries(listeners)
    .map(([name, address]) => `${name}://${formatAddress(address)}`)
    .join(',');
}

export function servesClients(listenerName: string): boolean {
  return listenerName !== 'PEER' && listenerName !== 'ADMIN';
}

/** A listener can bind to such a host, but nobody can dial it. */
export function isWildcard({ host }: Address): boolean {
  return host === '0.0.0.0' || /^[0:]*:[0:]*$/.test(host);
}
