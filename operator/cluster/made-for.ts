import type { Stored } from '../../kube/objects.ts';
import { ownershipOf } from '../ownership/adoption.ts';
import { wasAppliedByOperator } from '../ownership/fields.ts';
import type { Owner } from './manifests.ts';

/** A copy that somebody has made of an object has its labels too, but not its record of who applied it. */
export function wasMadeFor(object: Stored, owner: Owner): boolean {
  const ownership = ownershipOf(object, { ...owner, kind: 'Cluster' });
  return ownership === 'own' || (ownership === 'orphaned' && wasAppliedByOperator(object));
}
