import type { WithSession } from '../../controller-api/context.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import { brokersShareNode, spreadOf } from '../../metadata/spread.ts';
import type { Page } from './page.ts';

export function writePlacement(page: Page, { image, isController }: BasicContext & WithSession): void {
  const mayShare = isController && brokersShareNode(image);
  page.add('tidemark_partitions_sharing_node', [], mayShare ? spreadOf(image).sharingNode : 0);
}
