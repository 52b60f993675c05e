import { WILDCARD } from '../../broker/metadata/acls.ts';
import { own } from '../../broker/settings/setting.ts';
import { CLIENT_LISTENER, type Listener, listenerNamed, listenersOf } from '../../crds/listeners.ts';
import { fieldPath, type Problem } from '../../crds/problems.ts';
import type { HostingCluster } from './topic.ts';

/** As a User has it, or with fewer fields. */
interface AclRule {
  readonly resourceType: string;
  readonly resourceName?: string;
  readonly patternType?: string;
  readonly operations?: readonly string[];
  readonly permission?: string;
  readonly host?: string;
}

export interface Rights {
  readonly listener?: string;
  readonly acls?: readonly AclRule[];
  readonly quotas?: { readonly producerByteRate?: number; readonly consumerByteRate?: number };
}

const LEAST_LIKELY_BYTE_RATE = 1000;
/** Those that some request asks for, as in Kafka. */
const OPERATIONS_OF: Readonly<Record<string, readonly string[]>> = {
  Topic: ['Read', 'Write', 'Create', 'Delete', 'Alter', 'Describe', 'DescribeConfigs', 'AlterConfigs'],
  Group: ['Read', 'Delete', 'Describe', 'DescribeConfigs', 'AlterConfigs'],
  TransactionalId: ['Write', 'Describe', 'TwoPhaseCommit'],
  Cluster: ['Create', 'Alter', 'Describe', 'DescribeConfigs', 'AlterConfigs', 'IdempotentWrite', 'ClusterAction'],
};

export function userSlips({ listener, acls = [], quotas = {} }: Rights, cluster?: HostingCluster): Problem[] {
  const hidden = whyClientsAreHidden(listenerNamed(listenersOf(cluster ?? {}), listener ?? CLIENT_LISTENER));
  const denials = acls.filter(({ permission }) => permission === 'Deny');
  const ofRules = acls.flatMap((rule, at) => {
    const slip = (field: keyof AclRule, remedy: string | undefined | false): Problem[] =>
      remedy ? [{ field: fieldPath(['spec', 'acls', at, field]), value: rule[field], remedy }] : [];
    const namesHost = (rule.host ?? WILDCARD) !== WILDCARD;
    return [
      ...slip('resourceName', nameRemedy(rule)),
      ...slip('operations', operationRemedy(rule) ?? denialRemedy(rule, denials)),
      ...slip('host', namesHost && hidden),
    ];
  });
  const ofQuotas = (['producerByteRate', 'consumerByteRate'] as const).flatMap((name) => {
    const value = quotas[name];
    const remedy = `that is only ${value} bytes a second. Write the unit, as in ${value}Mi`;
    return Number(value) < LEAST_LIKELY_BYTE_RATE ? [{ field: `spec.quotas.${name}`, value, remedy }] : [];
  });
  return [...ofRules, ...ofQuotas];
}

function whyClientsAreHidden(listener: Listener | undefined): string | undefined {
  if (listener?.expose?.type === 'Gateway') return 'brokers see the Gateway in the place of its clients. Remove this';
  return listener?.expose?.trafficPolicy === 'Cluster'
    ? "with the Cluster's trafficPolicy: Cluster, brokers see nodes in the place of clients. Use Local there, or remove this"
    : undefined;
}

function nameRemedy({ resourceType, resourceName: name = '', patternType }: AclRule): string | undefined {
  const isPrefix = patternType === 'Prefixed';
  if (name === WILDCARD && !isPrefix) return undefined;
  if (/^\^?\.?\*\$?$/.test(name)) return 'that matches no name. For all names, write "*" with patternType: Literal';
  const [, prefix] = /^\^?([^*]+?)\.?\*\$?$/.exec(name) ?? [];
  if (prefix !== undefined) {
    const start = name.endsWith('.*') && !name.startsWith('^') ? `${prefix}.` : prefix;
    return `a * is a wildcard only by itself. For names that start so, write ${JSON.stringify(start)} with patternType: Prefixed`;
  }
  if (name.includes(WILDCARD))
    return 'a * is a wildcard only by itself. A rule matches a whole name, or how names start';
  if (name !== name.trim()) return 'the space is part of the name. Remove it';
  if (resourceType === 'Topic' && /[^\w.-]/.test(name)) {
    return "no topic can have that name, since it has only letters, digits, '.', '_' and '-'. Write a rule for each topic";
  }
  return !isPrefix && /[._-]$/.test(name)
    ? 'that matches only this very name. For names that start so, add patternType: Prefixed'
    : undefined;
}

/** One that does nothing beside others that do is harmless, and common in rules that were copied. */
function operationRemedy({ resourceType, operations = [] }: AclRule): string | undefined {
  const known = own(OPERATIONS_OF, resourceType);
  if (known === undefined || operations.length === 0) return undefined;
  if (operations.some((each) => each === 'All' || known.includes(each))) return undefined;
  const choice = known.filter((each) => each !== 'TwoPhaseCommit' && each !== 'ClusterAction');
  return `no request needs that on a ${resourceType}, so the rule does nothing. Use some of ${choice.join(', ')}`;
}

function denialRemedy(rule: AclRule, denials: readonly AclRule[]): string | undefined {
  const { permission, operations = [] } = rule;
  if (permission === 'Deny' || operations.length === 0) return undefined;
  const denied = denials.filter((denial) => covers(denial, rule)).flatMap((denial) => denial.operations ?? []);
  if (!denied.includes('All') && !operations.every((each) => denied.includes(each))) return undefined;
  return 'another rule denies all of that, and a Deny always wins. Remove or narrow the Deny: what no rule allows is denied anyway';
}

function covers(wide: AclRule, narrow: AclRule): boolean {
  const [wideName = '', narrowName = ''] = [wide.resourceName, narrow.resourceName];
  const coversName =
    wide.patternType === 'Prefixed'
      ? narrowName.startsWith(wideName)
      : wideName === WILDCARD || (wideName === narrowName && narrow.patternType !== 'Prefixed');
  return (
    wide.resourceType === narrow.resourceType && coversName && [WILDCARD, narrow.host].includes(wide.host ?? WILDCARD)
  );
}
