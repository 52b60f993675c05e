// What `spec.listeners` may not say. The operator goes by these rules too, since brokers would not start, or would be
// more open than they are meant to be, and the admission policy lets pass what it cannot judge.
import { DEFAULT_PORTS } from '../../broker/settings/broker-config.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import type { DeclaredListener, Expose } from '../../crds/cluster-listeners.ts';
import {
  CLIENT_LISTENER,
  declaresTls,
  EXTERNAL_LISTENER,
  EXTERNAL_PORT,
  GATEWAY_PORT,
  hasLogin,
  listenersOf,
} from '../../crds/listeners.ts';
import { CIDR_RANGE } from './addresses.ts';
import { celList, celText } from './cel.ts';
import type { Rule } from './rule.ts';

/** Other ports and Services have the first five, and a broker takes the last two for protocols. */
const RESERVED_NAMES = [CLIENT_LISTENER, 'peer', 'admin', 'bootstrap', 'brokers', 'plaintext', 'ssl'];
const RESERVED_PORTS: readonly number[] = Object.values(DEFAULT_PORTS).toSorted();
/** As a TLSRoute takes it: in lower case, and no IP address. */
const ROUTED_HOST = /^(([a-z0-9]|\{id\})(([-a-z0-9]|\{id\})*([a-z0-9]|\{id\}))?\.)*[a-z]([-a-z0-9]|\{id\})*$/;

const IS_TLS = '(has(it.tls) ? it.tls.?enabled.orValue(true) : has(spec.tls))';
const HAS_LOGINS = `spec.?authentication.orValue("None") != "None" || spec.?external.?authentication.orValue("None") != "None" || spec.listeners.exists(other, other.authentication != "None")`;

function ofListener(remedy: string, cel: string, holds: (it: DeclaredListener, spec: ClusterSpec) => boolean): Rule {
  return { at: 'listeners.[]', remedy, cel, holds, isNamed: true };
}

/** It holds for a listener that is exposed in none of these ways. */
function ofExposed(
  types: readonly Expose['type'][],
  remedy: string,
  cel: string,
  holds: (expose: Expose, it: DeclaredListener, spec: ClusterSpec) => boolean,
): Rule {
  return ofListener(
    remedy,
    `!(it.?expose.?type.orValue("") in ${celList(types)}) || (${cel})`,
    (it, spec) => it.expose === undefined || !types.includes(it.expose.type) || holds(it.expose, it, spec),
  );
}

function onlyFor(field: keyof Expose, ...types: Expose['type'][]): Rule {
  const others = (['NodePort', 'LoadBalancer', 'Gateway'] as const).filter((type) => !types.includes(type));
  const remedy = `expose.${field} is only for ${types.join(' and ')}; remove it, or change expose.type`;
  return ofExposed(others, remedy, `!has(it.expose.${field})`, (expose) => expose[field] === undefined);
}

const NAME_AND_PORT_RULES: readonly Rule[] = [
  {
    at: 'listeners.[].name',
    remedy: `that name is reserved, as are all of ${RESERVED_NAMES.join(', ')}; use another`,
    holds: (it: string) => !RESERVED_NAMES.includes(it),
    cel: `!(it in ${celList(RESERVED_NAMES)})`,
  },
  {
    at: 'listeners.[].name',
    remedy: 'spec.external is the listener of that name; use another',
    holds: (it: string, { external }: ClusterSpec) => it !== EXTERNAL_LISTENER || external === undefined,
    cel: `it != ${celText(EXTERNAL_LISTENER)} || !has(spec.external)`,
  },
  {
    at: 'listeners.[].name',
    remedy: 'it is a duplicate; give each listener its own name',
    holds: (it: string, { listeners = [] }: ClusterSpec) => listeners.filter(({ name }) => name === it).length === 1,
  },
  {
    at: 'listeners.[].port',
    remedy: `that port is taken. Brokers use ${RESERVED_PORTS.join(', ')}, spec.external uses ${EXTERNAL_PORT}, and each listener needs its own`,
    holds: (it: number, spec: ClusterSpec) =>
      !RESERVED_PORTS.includes(it) && listenersOf(spec).filter(({ port }) => port === it).length === 1,
    cel: `!(it in [${RESERVED_PORTS.join(', ')}]) && (it != ${EXTERNAL_PORT} || !has(spec.external)) && spec.listeners.exists_one(other, other.port == it)`,
  },
];

const SECURITY_RULES: readonly Rule[] = [
  ofListener(
    'with no login, whoever reaches it may do everything, whatever the other listeners ask. Give it a login, or write openToAll: true',
    `it.authentication != "None" || it.?openToAll.orValue(false) || !(${HAS_LOGINS})`,
    (it, spec) => it.authentication !== 'None' || it.openToAll === true || !listenersOf(spec).some(hasLogin),
  ),
  ofListener(
    'authentication by Certificate needs TLS; give the listener tls: {}',
    `it.authentication != "Certificate" || ${IS_TLS}`,
    (it, spec) => it.authentication !== 'Certificate' || declaresTls(it, spec),
  ),
  ofListener(
    'tls.secretName has no use with tls.enabled: false; remove one of them',
    `!it.?tls.?secretName.hasValue() || ${IS_TLS}`,
    (it, spec) => it.tls?.secretName === undefined || declaresTls(it, spec),
  ),
];

const GATEWAY_RULES: readonly Rule[] = [
  ofExposed(
    ['Gateway'],
    'a Gateway tells brokers apart by the name in the TLS handshake; give the listener tls: {}',
    IS_TLS,
    (_, it, spec) => declaresTls(it, spec),
  ),
  ofExposed(
    ['Gateway'],
    'name the Gateway in expose.gateway',
    'has(it.expose.gateway)',
    ({ gateway }) => gateway !== undefined,
  ),
  ofExposed(
    ['Gateway'],
    'behind a Gateway each broker needs its own name; write an expose.host such as "broker-{id}.example.com"',
    'it.expose.?host.orValue("").contains("{id}")',
    ({ host = '' }) => host.includes('{id}'),
  ),
  ofExposed(
    ['Gateway'],
    'a route takes only host names in lower case, and no IP address',
    `([it.expose.?host.orValue("a"), it.expose.?bootstrapHost.orValue("a")] + it.expose.?brokers.orValue([]).map(broker, broker.?host.orValue("a"))).all(host, host.matches(${celText(ROUTED_HOST.source)}))`,
    (expose) => hostsOf(expose).every((host) => ROUTED_HOST.test(host)),
  ),
  ofExposed(
    ['Gateway'],
    'two of its brokers, or one and bootstrapHost, have the same host; a Gateway needs a name for each',
    'it.expose.?brokers.orValue([]).all(broker, !has(broker.host) || (broker.host != it.expose.?bootstrapHost.orValue("") && it.expose.brokers.exists_one(other, other.?host.orValue("") == broker.host)))',
    (expose) => new Set(hostsOf(expose)).size === hostsOf(expose).length,
  ),
  ofExposed(
    ['Gateway'],
    'another listener has the same host or bootstrapHost on the same port of a Gateway; change one of them',
    `spec.listeners.all(other, other.name == it.name || other.?expose.?type.orValue("") != "Gateway" || other.expose.?port.orValue(${GATEWAY_PORT}) != it.expose.?port.orValue(${GATEWAY_PORT}) || (other.expose.?host.orValue("a") != it.expose.?host.orValue("b") && other.expose.?bootstrapHost.orValue("a") != it.expose.?bootstrapHost.orValue("b")))`,
    (own, it, { listeners = [] }) =>
      listeners.every(
        ({ name, expose }) =>
          name === it.name ||
          expose?.type !== 'Gateway' ||
          (expose.port ?? GATEWAY_PORT) !== (own.port ?? GATEWAY_PORT) ||
          (['host', 'bootstrapHost'] as const).every(
            (field) => own[field] === undefined || own[field] !== expose[field],
          ),
      ),
  ),
];

const SERVICE_RULES: readonly Rule[] = [
  onlyFor('gateway', 'Gateway'),
  onlyFor('port', 'LoadBalancer', 'Gateway'),
  onlyFor('sourceRanges', 'LoadBalancer'),
  onlyFor('firstNodePort', 'NodePort', 'LoadBalancer'),
  onlyFor('trafficPolicy', 'NodePort', 'LoadBalancer'),
  ofExposed(
    ['Gateway'],
    'a broker behind a Gateway has no nodePort; remove it',
    'it.expose.?brokers.orValue([]).all(broker, !has(broker.nodePort))',
    ({ brokers = [] }) => brokers.every(({ nodePort }) => nodePort === undefined),
  ),
  ofExposed(
    ['LoadBalancer'],
    `expose.sourceRanges has what is no range; ${CIDR_RANGE.remedy}`,
    `it.expose.?sourceRanges.orValue([]).all(range, range.matches(${celText(CIDR_RANGE.pattern.source)}))`,
    ({ sourceRanges = [] }) => sourceRanges.every((range) => CIDR_RANGE.pattern.test(range)),
  ),
  {
    at: 'listeners.[].expose.brokers',
    remedy: 'an id is a duplicate; write each broker once',
    holds: (it: readonly { id: number }[]) => new Set(it.map(({ id }) => id)).size === it.length,
  },
];

export const LISTENER_RULES: readonly Rule[] = [
  ...NAME_AND_PORT_RULES,
  ...SECURITY_RULES,
  ...GATEWAY_RULES,
  ...SERVICE_RULES,
];

const FIRST_NODE_PORTS = `(spec.listeners.map(other, other.?expose.?firstNodePort.orValue(0)) + [spec.?external.?firstNodePort.orValue(0)])`;

/** The operator does not go by these: `kubectl scale` can break the first, and Kubernetes refuses the one Service. */
export const NODE_PORT_RULES: readonly Rule[] = [
  ofExposed(
    ['NodePort', 'LoadBalancer'],
    "its node ports overlap another listener's. Leave room after firstNodePort for each broker",
    `!has(it.expose.firstNodePort) || ${FIRST_NODE_PORTS}.exists_one(first, first > 0 && first - it.expose.firstNodePort <= spec.brokers && it.expose.firstNodePort - first <= spec.brokers)`,
    ({ firstNodePort }, _, spec) =>
      firstNodePort === undefined ||
      listenersOf(spec).filter(({ expose }) => Math.abs(Number(expose?.firstNodePort) - firstNodePort) <= spec.brokers)
        .length === 1,
  ),
  ofExposed(
    ['NodePort', 'LoadBalancer'],
    'a nodePort in expose.brokers is given twice; each needs its own',
    'it.expose.?brokers.orValue([]).all(broker, !has(broker.nodePort) || spec.listeners.map(other, other.?expose.?brokers.orValue([]).filter(each, each.?nodePort.orValue(0) == broker.nodePort).size()).sum() == 1)',
    ({ brokers = [] }, _, { listeners = [] }) => {
      const given = listeners.flatMap(({ expose }) => expose?.brokers ?? []).map(({ nodePort }) => nodePort);
      return brokers.every(({ nodePort }) => !nodePort || given.indexOf(nodePort) === given.lastIndexOf(nodePort));
    },
  ),
];

function hostsOf({ host, bootstrapHost, brokers = [] }: Expose): string[] {
  return [host, bootstrapHost, ...brokers.map((broker) => broker.host)].filter((each) => each !== undefined);
}
