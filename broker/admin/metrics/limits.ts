import type { Limits } from '../../limits/limits.ts';
import type { Page } from './page.ts';

export function writeLimits(page: Page, limits: Pick<Limits, 'hits'>): void {
  for (const [limit, hits] of limits.hits) page.add('tidemark_limit_hits_total', [limit], hits);
}
