import type { WithSession } from '../../controller-api/context.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import { NEWEST_FORMAT } from '../../protocol/formats.ts';
import type { Page } from './page.ts';

export function writeFormats(
  page: Page,
  { image, isController, volumeFormat }: BasicContext & WithSession & { readonly volumeFormat: number },
): void {
  if (isController) page.add('tidemark_cluster_format', [], image.format);
  page.add('tidemark_volume_format', [], volumeFormat);
  page.add('tidemark_newest_format', [], NEWEST_FORMAT);
}
