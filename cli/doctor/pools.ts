// Brokers that are being emptied or have been, and remedies that must reach one broker's pool.
import { isEmptied } from '../../admin-api/contract.ts';
import { fieldsOf } from '../../apply/resource.ts';
import { DEFAULT_POOL } from '../../crds/cluster-pools.ts';
import { patch, tidemark } from '../terminal/suggest.ts';
import { brokersNamed, counted, present } from '../terminal/text.ts';
import type { Facts } from './facts.ts';
import type { Finding } from './finding.ts';

export function drainNotes(facts: Facts): Finding[] {
  const { place, layout } = facts;
  const holding = layout?.leaving.filter(({ drained }) => !drained) ?? [];
  const drained = drainedIds(facts);
  const replicas = holding.reduce((sum, each) => sum + each.replicas, 0);
  const awaited = layout?.waitingForBrokers ?? [];
  const [first] = drained;
  return present<Finding>(
    holding.length > 0 && {
      code: 'BrokerDraining',
      severity: 'note',
      cause: `Replicas are being moved off ${brokersNamed(holding.map(({ id }) => id))}`,
      evidence: present(
        `${counted(replicas, 'replica is', 'replicas are')} left.`,
        awaited.length > 0 && `The moves wait for ${brokersNamed(awaited)}.`,
      ),
      remedies: [{ advice: 'Follow the moves:', command: tidemark(place, 'reassign --status') }],
    },
    first !== undefined &&
      place.kind === 'kubernetes' && {
        code: 'BrokerDrained',
        severity: 'note',
        cause: `The cluster does without ${brokersNamed(drained)}, as spec.drainedBrokers says`,
        evidence: ['A drained broker holds nothing, and nothing waits for it.'],
        remedies: [
          {
            advice: 'To take one back, remove its id from the list:',
            command: `${place.kubectl} edit tmc/${place.cluster}`,
          },
          {
            advice: 'To have one start on a new volume, perhaps on another node:',
            command: `${place.kubectl} delete pvc/${place.placeOf(first).claim} pod/${place.podOf(first)} --wait=false`,
          },
        ],
      },
  );
}

/** Those that the Cluster drains, that have a Pod, and of which the controller says that they hold nothing. */
function drainedIds({ kubernetes, layout }: Pick<Facts, 'kubernetes' | 'layout'>): number[] {
  const listed = [...new Set(kubernetes?.spec?.drainedBrokers)].filter((id) => id in (kubernetes?.pods ?? {}));
  return layout === undefined ? [] : listed.filter((id) => isEmptied(layout, id));
}

/** The command that changes these fields of the broker's pool. A merge patch would replace the whole list of pools. */
export function poolPatch(
  facts: Facts,
  brokerId: number,
  changeOf: (brokers?: number) => Record<string, unknown>,
): string {
  const { place, kubernetes } = facts;
  if (place.kind !== 'kubernetes') throw new Error('only a Cluster has pools');
  const [object, { pool: name }] = [`tmc/${place.cluster}`, place.placeOf(brokerId)];
  if (name === DEFAULT_POOL) return patch(place, object, changeOf(kubernetes?.spec?.brokers));
  const at = kubernetes?.spec?.pools?.findIndex((each) => each.name === name) ?? -1;
  const pool = kubernetes?.spec?.pools?.[at];
  if (pool === undefined) return `${place.kubectl} edit ${object}`;
  // A pool's resources take the place of the top-level ones, so they start from those.
  const before: Record<string, unknown> = { resources: kubernetes?.spec?.resources, ...pool };
  const steps = Object.entries(changeOf(pool.brokers)).map(([field, value]) => ({
    op: 'add',
    path: `/spec/pools/${at}/${field}`,
    value: merged(before[field], value),
  }));
  const guard = { op: 'test', path: `/spec/pools/${at}/name`, value: name };
  return `${place.kubectl} patch ${object} --type json -p '${JSON.stringify([guard, ...steps])}'`;
}

function merged(before: unknown, change: unknown): unknown {
  if (typeof change !== 'object' || change === null) return change;
  const fields = fieldsOf(before);
  const changed = Object.entries(change).map(([name, value]) => [name, merged(fields[name], value)]);
  return { ...fields, ...Object.fromEntries(changed) };
}
