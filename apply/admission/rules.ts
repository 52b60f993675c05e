// Faults that no schema shows, and that Kubernetes or the brokers would otherwise report only after the resource is
// stored. Each rule is judged twice: by the admission policy in CEL, and by `tidemark check`. The operator does not
// go by them, so that a resource which was stored before a rule was made is still applied as far as it can be.
import { INTERNAL_TOPICS, KRAFT_METADATA_TOPIC } from '../../broker/metadata/topic-names.ts';
import { NEWEST_FORMAT } from '../../broker/protocol/formats.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import { CERTIFICATES_NEED_TLS } from '../../crds/cluster-security.ts';
import type { Problem } from '../../crds/problems.ts';
import { amountOf } from '../quantities.ts';
import type { Resource } from '../resource.ts';
import { CIDR_RANGE, CLIENT_HOST } from './addresses.ts';
import { celList } from './cel.ts';
import { LISTENER_RULES, NODE_PORT_RULES } from './listener-rules.ts';
import { DNS_SUBDOMAIN, LABEL_KEY, LABEL_VALUE } from './names.ts';
import { POD_ADDITION_RULES } from './pod-additions.ts';
import { matching, problemsBy, type Rule } from './rule.ts';

type Toleration = NonNullable<NonNullable<ClusterSpec['pod']>['tolerations']>[number];

function oneOf(at: string, choices: readonly string[]): Rule {
  const remedy = `use one of ${choices.join(', ')}`;
  return { at, remedy, holds: (it: string) => choices.includes(it), cel: `it in ${celList(choices)}` };
}

const RESERVED_TOPICS = [...INTERNAL_TOPICS, KRAFT_METADATA_TOPIC, '.', '..'];

const TOPIC_RULES: readonly Rule[] = [
  {
    at: 'topicName',
    remedy: 'that name is reserved; use another',
    holds: (it: string) => !RESERVED_TOPICS.includes(it),
    cel: `!(it in ${celList(RESERVED_TOPICS)})`,
  },
];

const USER_RULES: readonly Rule[] = [matching('acls.[].host', CLIENT_HOST), matching('secretName', DNS_SUBDOMAIN)];

function isWithinLimit(resources: ClusterSpec['resources'], name: string): boolean {
  return !(amountOf(resources?.requests?.[name] ?? '') > amountOf(resources?.limits?.[name] ?? ''));
}

function celIsWithinLimit(resources: string, name: string): string {
  return `!(${name} in ${resources}.?limits.orValue({})) || !quantity(string(${resources}.requests[${name}])).isGreaterThan(quantity(string(${resources}.limits[${name}])))`;
}

const RESOURCE_NAME_RULES = ['requests', 'limits'].map((part) =>
  matching(`resources.${part}.{}`, {
    pattern: /^(cpu|memory|ephemeral-storage|hugepages-.+|.+\/.+)$/,
    remedy: 'use cpu, memory or ephemeral-storage',
  }),
);

const RESOURCE_RULES: readonly Rule[] = [
  ...RESOURCE_NAME_RULES,
  {
    at: 'resources.requests.{}',
    remedy: 'the request is above its limit',
    holds: (it: string, { resources }: ClusterSpec) => isWithinLimit(resources, it),
    cel: celIsWithinLimit('spec.resources', 'it'),
  },
];

const SPREAD_NEEDS = ['maxSkew', 'topologyKey', 'whenUnsatisfiable'];
const SPREAD_OPTIONS = ['labelSelector', 'matchLabelKeys', 'minDomains', 'nodeAffinityPolicy', 'nodeTaintsPolicy'];
const SPREAD_FIELDS = [...SPREAD_NEEDS, ...SPREAD_OPTIONS];

const POD_RULES: readonly Rule[] = [
  ...['pod.labels', 'pod.nodeSelector'].flatMap((at) => [
    matching(`${at}.{}`, LABEL_KEY),
    matching(`${at}.*`, LABEL_VALUE),
  ]),
  matching('pod.priorityClassName', DNS_SUBDOMAIN),
  oneOf('pod.affinity.{}', ['nodeAffinity', 'podAffinity', 'podAntiAffinity']),
  {
    at: 'pod.topologySpreadConstraints.[]',
    remedy: `a constraint needs ${SPREAD_NEEDS.join(', ')}, and may also have ${SPREAD_OPTIONS.join(', ')}`,
    holds: (it: object) =>
      SPREAD_NEEDS.every((name) => name in it) && Object.keys(it).every((name) => SPREAD_FIELDS.includes(name)),
    cel: `${celList(SPREAD_NEEDS)}.all(name, name in it) && it.all(name, name in ${celList(SPREAD_FIELDS)})`,
  },
  oneOf('pod.topologySpreadConstraints.[].whenUnsatisfiable', ['DoNotSchedule', 'ScheduleAnyway']),
  {
    at: 'pod.tolerations.[]',
    remedy: 'with operator: Exists a toleration has no value, and otherwise it needs a key',
    holds: ({ operator, key, value }: Toleration) => (operator === 'Exists' ? !value : Boolean(key)),
    cel: 'it.?operator.orValue("") == "Exists" ? it.?value.orValue("") == "" : it.?key.orValue("") != ""',
  },
  {
    at: 'pod.tolerations.[]',
    remedy: 'tolerationSeconds needs effect: NoExecute',
    holds: ({ tolerationSeconds, effect }: Toleration) => tolerationSeconds === undefined || effect === 'NoExecute',
    cel: '!has(it.tolerationSeconds) || it.?effect.orValue("") == "NoExecute"',
  },
];

const CLASS_RULE = matching('storage.className', DNS_SUBDOMAIN);

const POOL_RULES: readonly Rule[] = [
  ...[CLASS_RULE, ...RESOURCE_NAME_RULES, ...POD_RULES].map((rule) => ({ ...rule, at: `pools.[].${rule.at}` })),
  {
    at: 'pools.[].resources',
    remedy: 'a request is above its limit',
    holds: (it: ClusterSpec['resources']) => Object.keys(it?.requests ?? {}).every((name) => isWithinLimit(it, name)),
    cel: `it.?requests.orValue({}).all(name, ${celIsWithinLimit('it', 'name')})`,
  },
  {
    at: 'drainedBrokers',
    remedy: 'that is every broker. Leave some out, or add brokers',
    holds: (it: readonly number[], { brokers, pools = [] }: ClusterSpec) =>
      pools.length > 0 || new Set(it.filter((id) => id < brokers)).size < brokers,
    cel: 'size(spec.?pools.orValue([])) > 0 || size(it) < spec.brokers || !(0 in it) || it.exists(id, id + 1 < spec.brokers && !(id + 1 in it))',
  },
];

const CLUSTER_RULES: readonly Rule[] = [
  {
    at: 'format',
    remedy: `the newest format is ${NEWEST_FORMAT}`,
    holds: (it: number, { image }: ClusterSpec) => it <= NEWEST_FORMAT || image !== undefined,
    cel: `it <= ${NEWEST_FORMAT} || has(spec.image)`,
  },
  CLASS_RULE,
  ...['authentication', 'external.authentication'].map((at) => ({
    at,
    remedy: CERTIFICATES_NEED_TLS.message,
    holds: (it: string, { tls }: ClusterSpec) => it !== 'Certificate' || tls !== undefined,
  })),
  matching('external.sourceRanges.[]', CIDR_RANGE),
  {
    at: 'external.sourceRanges',
    remedy: 'only a LoadBalancer has them; remove them, or change the type',
    holds: (it: readonly string[], { external }: ClusterSpec) => it.length === 0 || external?.type === 'LoadBalancer',
    cel: 'size(it) == 0 || spec.external.type == "LoadBalancer"',
  },
  ...LISTENER_RULES,
  ...NODE_PORT_RULES,
  ...RESOURCE_RULES,
  ...POD_RULES,
  ...POD_RULES.map((rule) => ({ ...rule, at: `pools.[].${rule.at}` })),
  ...POD_ADDITION_RULES,
  ...POOL_RULES,
];

export const RULES: Readonly<Record<Resource['kind'], readonly Rule[]>> = {
  Cluster: CLUSTER_RULES,
  Topic: TOPIC_RULES,
  User: USER_RULES,
};

export function brokenRules({ kind, spec }: Resource): Problem[] {
  return problemsBy(RULES[kind], spec);
}
