import { WILDCARD } from '../metadata/acls.ts';

const IPV4 = /^(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})$/;
const IPV4_IN_IPV6 = 0xffffn << 32n;

/** An IP address as 128 bits, since Java, Node and people each write one in their own way. */
export function addressBits(text: string): bigint | undefined {
  const octets = IPV4.exec(text.replace(/^::ffff:/i, ''))?.slice(1);
  if (octets?.every((octet) => Number(octet) < 256)) {
    return IPV4_IN_IPV6 | octets.reduce((bits, octet) => (bits << 8n) | BigInt(octet), 0n);
  }
  const halves = text.replace(/%.*/, '').split('::');
  const [head = [], tail = []] = halves.map((half) => (half === '' ? [] : half.split(':')));
  const gap = halves.length === 2 ? Math.max(0, 8 - head.length - tail.length) : 0;
  const groups = [...head, ...Array<string>(gap).fill('0'), ...tail];
  if (halves.length > 2 || groups.length !== 8 || !groups.every((group) => /^[\da-f]{1,4}$/i.test(group))) {
    return undefined;
  }
  return groups.reduce((bits, group) => (bits << 16n) | BigInt(`0x${group}`), 0n);
}

/** For an ACL's host: `*`, an address, or a range such as 10.0.0.0/8. Anything else matches nobody. */
export function hostMatcher(pattern: string): (address: bigint | undefined) => boolean {
  if (pattern === WILDCARD) return () => true;
  const [, text = '', length] = /^([^/]*)(?:\/(\d{1,3}))?$/.exec(pattern) ?? [];
  const bits = addressBits(text);
  const width = text.includes(':') ? 128 : 32;
  const free = BigInt(width - Number(length ?? width));
  if (bits === undefined || free < 0n) return () => false;
  return (address) => address !== undefined && address >> free === bits >> free;
}
