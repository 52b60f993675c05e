import type { ClusterSpec, ClusterStatus } from '../../crds/cluster.ts';
import { CLASS_REMEDY, DEFAULT_POOL, poolField } from '../../crds/cluster-pools.ts';
import { mayChangeCluster } from '../../crds/cluster-reference.ts';
import { OMISSION_OPENS_NOTHING } from '../../crds/cluster-security.ts';
import type { Problem } from '../../crds/problems.ts';
import { fieldsOf, type Resource } from '../resource.ts';

const FIXED_FIELDS: Readonly<Record<Resource['kind'], readonly string[]>> = {
  Cluster: [],
  Topic: ['topicName', 'cluster'],
  User: ['secretName', 'cluster'],
};

/** What the definitions refuse in an update of `stored`. */
export function refusedChanges(resource: Resource, stored: Resource & { readonly status?: object }): Problem[] {
  const problems = FIXED_FIELDS[resource.kind].flatMap((path) => {
    const [value, was] = [resource, stored].map(({ spec }) =>
      path.split('.').reduce((fields: unknown, name) => fieldsOf(fields)[name], spec),
    );
    if (value === was || (path === 'cluster' && mayChangeCluster(stored))) return [];
    const remedy = `it cannot be changed, and the stored ${resource.kind} has ${was ?? 'none'}. Keep that, or create another ${resource.kind}`;
    return [{ field: `spec.${path}`, value, remedy }];
  });
  if (resource.kind !== 'Cluster' || stored.kind !== 'Cluster') return problems;
  const [{ format, authentication }, before] = [resource.spec, stored.spec];
  if (format !== undefined && format < (before.format ?? 0)) {
    problems.push({ field: 'spec.format', value: format, remedy: `a format never goes down; keep ${before.format}` });
  }
  if (authentication === undefined && (before.authentication ?? 'None') !== 'None') {
    problems.push({ field: 'spec.authentication', value: undefined, remedy: OMISSION_OPENS_NOTHING.message });
  }
  return [...problems, ...classChanges(resource.spec, before, stored.status)];
}

/** As the definition's `POOL_RULES`. */
function classChanges(spec: ClusterSpec, before: ClusterSpec, status: ClusterStatus = {}): Problem[] {
  const namedIn = ({ storage, pools }: ClusterSpec, pool: string): string | undefined =>
    (pool === DEFAULT_POOL ? storage : pools?.find(({ name }) => name === pool)?.storage)?.className;
  return (status.pools ?? []).flatMap(({ name, className }) => {
    const value = namedIn(spec, name);
    if (className === undefined || [undefined, className, namedIn(before, name)].includes(value)) return [];
    const remedy = `the volumes have the class ${className}. ${CLASS_REMEDY}`;
    return [{ field: `${poolField(spec, name)}.storage.className`, value, remedy }];
  });
}
