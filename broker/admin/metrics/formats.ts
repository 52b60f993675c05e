import { NEWEST_FORMAT } from '../../protocol/formats.ts';
import type { BrokerView } from '../broker-view.ts';
import type { Page } from './page.ts';

export function writeFormats(page: Page, { image, isController, volumeFormat }: BrokerView): void {
  if (isController) page.add('tidemark_cluster_format', [], image.format);
  if (volumeFormat !== undefined) page.add('tidemark_volume_format', [], volumeFormat);
  page.add('tidemark_newest_format', [], NEWEST_FORMAT);
}
