import { brokersShareNode, spreadOf } from '../../metadata/spread.ts';
import type { BrokerView } from '../broker-view.ts';
import type { Page } from './page.ts';

export function writePlacement(page: Page, { image, isController }: BrokerView): void {
  // Only then is it worth a look at every partition.
  const mayShare = isController && brokersShareNode(image);
  page.add('tidemark_partitions_sharing_node', [], mayShare ? spreadOf(image).sharingNode : 0);
}
