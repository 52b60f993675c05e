// What only shows beside the other resources.

import { dirname, resolve, sep } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { whyNoLogin } from '../../../apply/no-login.ts';
import type { Cluster } from '../../../apply/resource.ts';
import { type HostingCluster, slipsOf } from '../../../apply/slips.ts';
import { nameProblem } from '../../../apply/topic-plan.ts';
import { collisionKey } from '../../../broker/metadata/topic-names.ts';
import { nearestName } from '../../../broker/settings/nearest-name.ts';
import type { ClusterSpec } from '../../../crds/cluster.ts';
import { memberCountOf, poolsOf } from '../../../crds/cluster-pools.ts';
import { fieldPath, type Problem } from '../../../crds/problems.ts';
import { type Topic, topicNameOf } from '../../../crds/topic.ts';
import type { User } from '../../../crds/user.ts';
import { statefulSetName } from '../../../kube/broker-map.ts';
import { type Entry, type Finding, findingOf, ofKind, placeOf, type Written } from './findings.ts';
import type { LiveCluster } from './live.ts';
import type { ResourceFiles } from './read.ts';

type Member = Entry<Topic | User>;

/** Names that differ by no more edits are taken for one name and its misspelling. */
const MAX_SLIP_EDITS = 2;

export function judgeTogether({ written, entries }: ResourceFiles, live: LiveCluster | undefined): Finding[] {
  const [clusters, topics, users] = [ofKind(entries, 'Cluster'), ofKind(entries, 'Topic'), ofKind(entries, 'User')];
  const members = [...topics, ...users];
  const scope = ({ namespace }: Written): string | undefined => namespace ?? live?.kubernetes?.namespace;
  const clashes = <Of extends Written>(
    among: readonly Of[],
    keyOf: (each: Of) => unknown[],
    problem: (later: Of, first: Of) => Problem | undefined,
  ): Finding[] =>
    repeated(among, (each) => [scope(each), ...keyOf(each)]).flatMap(([later, first]) => {
      // Folders often stand for environments, which are never applied together.
      const isSure = live !== undefined || dirname(later.file) === dirname(first.file);
      return [problem(later, first) ?? []].flat().map((each) => findingOf(isSure ? 'error' : 'warning', later, each));
    });
  return [
    ...clashes(
      written.filter(({ kind, name }) => kind !== undefined && name !== undefined),
      ({ kind, name }) => [kind, name],
      duplicate,
    ),
    ...clashes(topics, ({ resource }) => [resource.spec.cluster, collisionKey(topicNameOf(resource))], sameTopic),
    ...clashes(users, ({ resource, name }) => [resource.spec.secretName ?? name], sameSecret),
    ...clusters.flatMap((entry) => sameStatefulSets(entry, clusters, live)),
    ...unknownClusters(members, written, live),
    ...rulesForResourceNames(users, topics),
    ...clusters.flatMap((entry) => slipsOf(entry.resource).map((slip) => findingOf('warning', entry, slip))),
    ...members.flatMap((member) => {
      const ofLive = live?.holds(member) ? live : undefined;
      const spec = closestCluster(member, clusters) ?? ofLive?.kubernetes?.spec;
      const cluster = spec ?? ofLive?.summary;
      return [
        ...misfits(member.resource, cluster, spec).map((problem) => findingOf('error', member, problem)),
        ...slipsOf(member.resource, cluster).map((slip) => findingOf('warning', member, slip)),
      ];
    }),
  ];
}

/** Each with the first that has its key, in its own folder if there is one. */
function repeated<Of extends Written>(items: readonly Of[], keyOf: (each: Of) => unknown[]): [later: Of, first: Of][] {
  const firsts = new Map<string, Of>();
  return items.flatMap((item): [Of, Of][] => {
    const keys = [dirname(item.file), null].map((folder) => JSON.stringify([folder, ...keyOf(item)]));
    const [first] = keys.flatMap((key) => firsts.get(key) ?? []);
    for (const key of keys) if (!firsts.has(key)) firsts.set(key, item);
    return first === undefined ? [] : [[item, first]];
  });
}

function duplicate({ name }: Written, first: Written): Problem {
  const remedy = `${placeOf(first)} has the same ${first.kind}, and the last to be applied wins. Keep one, or check each environment by itself`;
  return { field: 'metadata.name', value: name, remedy };
}

function sameTopic(later: Entry<Topic>, first: Entry<Topic>): Problem | undefined {
  if (later.name === first.name) return undefined;
  const other = `the Topic ${first.name} at ${placeOf(first)}`;
  return nameProblem(
    later.resource,
    topicNameOf(later.resource) === topicNameOf(first.resource)
      ? `${other} manages the same topic. Keep one of them`
      : `it collides with ${other}, since Kafka takes '.' and '_' for the same. Rename one of them`,
  );
}

function sameSecret({ name, resource }: Entry<User>, first: Entry<User>): Problem | undefined {
  const remedy = `the User ${first.name} at ${placeOf(first)} has the same Secret. Give each its own`;
  return name === first.name ? undefined : { field: 'spec.secretName', value: resource.spec.secretName, remedy };
}

/** The pool `fast` of `events` would have the StatefulSet of the Cluster `events-fast`. */
function sameStatefulSets(
  entry: Entry<Cluster>,
  clusters: readonly Entry<Cluster>[],
  live: LiveCluster | undefined,
): Finding[] {
  const setsOf = ({ metadata, spec }: Cluster): string[] =>
    poolsOf(spec).map(({ name }) => statefulSetName(metadata.name, name));
  const beside = clusters.filter(
    (other) => mayShareNamespace(entry, other) && dirname(other.file) === dirname(entry.file),
  );
  const { namespace, Cluster: stored = [] } = live?.kubernetes ?? {};
  const unwritten = stored.filter(({ metadata }) => !beside.some(({ name }) => name === metadata.name));
  const others = [
    ...beside.map(({ resource }) => resource),
    ...((entry.namespace ?? namespace) === namespace ? unwritten : []),
  ];
  return setsOf(entry.resource).flatMap((name, at) => {
    const holder = others.find((other) => other.metadata.name !== entry.name && setsOf(other).includes(name));
    if (holder === undefined) return [];
    const remedy = `the Cluster ${holder.metadata.name} has a StatefulSet ${name} too. Rename one of them`;
    const [field, value] =
      at === 0 ? ['metadata.name', name] : [`spec.pools[${at - 1}].name`, entry.resource.spec.pools?.[at - 1]?.name];
    return [findingOf('error', entry, { field, value, remedy })];
  });
}

function mayShareNamespace(a: Written, b: Written): boolean {
  return a.namespace === undefined || b.namespace === undefined || a.namespace === b.namespace;
}

/** Where each environment has a folder, that is the Cluster whose file is nearest. */
function closestCluster(member: Member, clusters: readonly Entry<Cluster>[]): ClusterSpec | undefined {
  const steps = resolve(member.file).split(sep);
  const sharedSteps = ({ file }: Written): number =>
    [...resolve(file).split(sep), ''].findIndex((step, at) => step !== steps[at]);
  const named = clusters.filter(
    (each) => each.name === member.resource.spec.cluster && mayShareNamespace(each, member),
  );
  return named.sort((a, b) => sharedSteps(b) - sharedSteps(a))[0]?.resource.spec;
}

/** `spec` is there if the cluster has a resource. */
function misfits(
  resource: Topic | User,
  cluster: HostingCluster | undefined,
  spec: ClusterSpec | undefined,
): Problem[] {
  if (resource.kind === 'Topic') {
    const { replicas = 0 } = resource.spec;
    const brokers = cluster === undefined ? replicas : memberCountOf(cluster);
    const remedy = `each replica needs a broker of its own, and the cluster has ${brokers}. Lower it, or add brokers`;
    return replicas > brokers ? [{ field: 'spec.replicas', value: replicas, remedy }] : [];
  }
  const { listener } = resource.spec;
  const remedy = spec && whyNoLogin(resource.spec.cluster, spec, listener);
  return remedy ? [{ field: 'spec.listener', value: listener, remedy }] : [];
}

/** Without Kubernetes to ask, the Cluster may well be in other files, so only a near miss is told. */
function unknownClusters(
  members: readonly Member[],
  written: readonly Written[],
  live: LiveCluster | undefined,
): Finding[] {
  const declared = written.filter(({ kind }) => kind === 'Cluster');
  const uses = new Map<string, number>();
  for (const {
    resource: { spec },
  } of members)
    uses.set(spec.cluster, (uses.get(spec.cluster) ?? 0) + 1);
  return members.flatMap((member) => {
    const { cluster: value } = member.resource.spec;
    const stored =
      live?.kubernetes && (member.namespace ?? live.kubernetes.namespace) === live.kubernetes.namespace
        ? live.kubernetes.Cluster
        : undefined;
    const known = declared.flatMap((each) => (mayShareNamespace(each, member) ? (each.name ?? []) : []));
    known.push(...(stored ?? []).map(({ metadata }) => metadata.name));
    if (known.includes(value)) return [];
    const found = (severity: Finding['severity'], remedy: string): Finding[] => [
      findingOf(severity, member, { field: 'spec.cluster', value, remedy }),
    ];
    const guess = `Did you mean ${nearestName(value, known)}?`;
    if (stored !== undefined) return found('error', `its namespace has no such Cluster. ${guess}`);
    const elsewhere = declared.find(({ name }) => name === value)?.namespace;
    if (elsewhere !== undefined)
      return found(
        'warning',
        `that Cluster is in the namespace ${elsewhere}, and must be in the same one as this resource`,
      );
    if (known.length > 0) return found('warning', `these files have no such Cluster. ${guess}`);
    const [usual] =
      [...uses].find(([name, count]) => count > (uses.get(value) ?? 0) && isMisspelling(value, name)) ?? [];
    return usual === undefined ? [] : found('warning', `more resources have the Cluster ${usual}. Did you mean that?`);
  });
}

/** Names such as kafka-1 and kafka-2, or events-eu and events-us, differ on purpose. */
function isMisspelling(name: string, usual: string): boolean {
  const stem = (text: string): string => text.replace(/(-[a-z]{1,2}|-?\d+)$/, '');
  return stem(name) !== stem(usual) && distance(name, usual) <= Math.min(MAX_SLIP_EDITS, usual.length / 3);
}

function rulesForResourceNames(users: readonly Entry<User>[], topics: readonly Entry<Topic>[]): Finding[] {
  const topicNames = new Map(topics.map(({ name, resource }) => [name, topicNameOf(resource)]));
  const declared = new Set(topicNames.values());
  return users.flatMap((user) =>
    user.resource.spec.acls.flatMap(({ resourceType, resourceName: value = '', patternType }, at) => {
      const meant = resourceType === 'Topic' && patternType === 'Literal' ? topicNames.get(value) : undefined;
      if (meant === undefined || declared.has(value)) return [];
      const remedy = `that is the name of a Topic resource, and a rule needs the topic's own. Write ${meant}`;
      return [findingOf('warning', user, { field: fieldPath(['spec', 'acls', at, 'resourceName']), value, remedy })];
    }),
  );
}
