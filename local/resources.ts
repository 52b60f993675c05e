import { checkBrokerSettings } from '../apply/broker-settings.ts';
import { planTopic } from '../apply/topic-plan.ts';
import type { ConfigValues } from '../broker/settings/setting.ts';
import { type ClusterSpec, clusterSchema } from '../crds/cluster.ts';
import { type Checked, check, describeProblems } from '../crds/problems.ts';
import { type Topic, topicNameOf, topicSchema } from '../crds/topic.ts';
import { type User, userSchema } from '../crds/user.ts';
import type { WrittenResource } from './yaml-resources.ts';

const KINDS = ['Cluster', 'Topic', 'User'];

/** `source` says where it was found, for messages. */
export interface Resources {
  /** `settings` is `spec.config` as canonical text. */
  readonly clusters: { readonly spec: ClusterSpec; readonly settings: ConfigValues; readonly source: string }[];
  readonly topics: { readonly topic: Topic; readonly source: string }[];
  readonly users: { readonly user: User; readonly source: string }[];
  /** Those that are not Tidemark's, such as a Deployment. */
  readonly foreign: { readonly kind: string; readonly source: string }[];
}

/** Checks all that can be checked without a cluster, and throws for the first fault. */
export function checkResources(written: readonly WrittenResource[]): Resources {
  const resources: Resources = { clusters: [], topics: [], users: [], foreign: [] };
  const sources = new Map<string, string>();
  for (const { value, sourceOf } of written) {
    const source = sourceOf();
    const valid = <Value>(checked: Checked<Value>): Value => {
      if (checked.ok) return checked.value;
      throw new Error(`${sourceOf(checked.problems[0]?.field)}: ${describeProblems(checked.problems)}`);
    };
    const claim = (name: string): void => {
      if (sources.has(name)) throw new Error(`${source}: ${name} is also in ${sources.get(name)}`);
      sources.set(name, source);
    };
    const { apiVersion, kind } = (value ?? {}) as { apiVersion?: unknown; kind?: unknown };
    if (typeof apiVersion === 'string' && typeof kind === 'string' && isForeign(apiVersion, kind)) {
      resources.foreign.push({ kind: `${kind} of ${apiVersion}`, source });
    } else if (kind === 'Cluster') {
      const { spec } = valid(check(clusterSchema, value));
      resources.clusters.push({ spec, settings: valid(checkBrokerSettings(spec.config)), source });
    } else if (kind === 'User') {
      const user = valid(check(userSchema, value));
      claim(`user ${user.metadata.name}`);
      resources.users.push({ user, source });
    } else if (kind === 'Topic' || typeof value !== 'object' || value === null) {
      const topic = valid(check(topicSchema, value));
      const plan = planTopic(topic, undefined);
      if (plan.action === 'refuse') valid({ ok: false, problems: plan.problems });
      claim(`topic ${topicNameOf(topic)}`);
      resources.topics.push({ topic, source });
    } else valid({ ok: false, problems: [{ field: 'kind', value: kind, remedy: `use one of ${KINDS.join(', ')}` }] });
  }
  return resources;
}

/** Other operators have a Cluster or a User too, but under a group of their own. A slip in one of ours is no such case. */
function isForeign(apiVersion: string, kind: string): boolean {
  return !/tidemark/i.test(apiVersion) && (apiVersion.includes('/') || !KINDS.includes(kind));
}
