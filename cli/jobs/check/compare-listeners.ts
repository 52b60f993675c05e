import type { ClusterSpec } from '../../../crds/cluster.ts';
import type { DeclaredListener } from '../../../crds/cluster-listeners.ts';
import { type Difference, fieldDifferences } from './differences.ts';

/** The fields of a listener that change no Pod, and no address that a broker advertises. */
const QUIET = /^openToAll$|^expose\.(trafficPolicy|sourceRanges|bootstrapHost|gateway|\w*[aA]nnotations)\b/;

/** By name, so that a listener which only moves in its list is no difference. `restart` says how brokers restart. */
export function listenerDifferences(before: ClusterSpec, after: ClusterSpec, restart: string): Difference[] {
  const byName = ({ listeners = [] }: ClusterSpec): Record<string, DeclaredListener> =>
    Object.fromEntries(listeners.map((listener) => [listener.name, listener]));
  const [was, is] = [byName(before), byName(after)];
  const effectOf = ({ field }: Difference): string | undefined => {
    const [, name = '', ...below] = field.split('.');
    if (below.length === 0 && Object.hasOwn(is, name)) return restart;
    if (below.length === 0) return `Its clients are cut off, and its Services and routes are deleted. ${restart}`;
    return QUIET.test(below.join('.')) ? undefined : `Its clients are interrupted. ${restart}`;
  };
  return fieldDifferences(was, is, 'listeners.').map((each) => ({ ...each, effect: effectOf(each) }));
}
