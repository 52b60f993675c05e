import type { NameForm } from './names.ts';

const OCTET = '(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])';
const IPV4 = `${OCTET}(\\.${OCTET}){3}`;
const IPV4_BITS = '/(3[0-2]|[12]?[0-9])';
const IPV6 = '[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*';
const IPV6_BITS = '/(12[0-8]|1[01][0-9]|[1-9]?[0-9])';

export const CLIENT_HOST: NameForm = {
  pattern: new RegExp(`^(\\*|${IPV4}(${IPV4_BITS})?|${IPV6}(%[^/]*)?(${IPV6_BITS})?)$`),
  remedy: 'that matches no client; use *, an IP address without a port, or a range such as 10.0.0.0/8',
};

export const CIDR_RANGE: NameForm = {
  // Kubernetes passes over the spaces.
  pattern: new RegExp(`^ *(${IPV4}${IPV4_BITS}|${IPV6}${IPV6_BITS}) *$`),
  remedy: 'use a range such as 10.0.0.0/8, or 10.0.0.7/32 for one address',
};
