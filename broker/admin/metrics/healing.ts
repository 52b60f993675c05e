import type { WithSession } from '../../controller-api/context.ts';
import type { Job } from '../../host/scheduler.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import { expectedBrokerIds } from '../../metadata/layout.ts';
import { describeHealing } from '../healing-figures.ts';
import type { Page } from './page.ts';

/** The controller alone reports, so that a sum counts each broker once. */
export function* writeHealing(page: Page, { image, config, isController }: BasicContext & WithSession): Job {
  if (!isController) return;
  const described = yield* describeHealing(image, config);
  for (const id of expectedBrokerIds(image, config)) page.add('tidemark_broker_expected', [id], 1);
  for (const id of image.brokers.keys()) {
    const { down, filling } = described.get(id) ?? {};
    const healing = down?.overdue ? down : filling;
    page.add('tidemark_broker_down_seconds', [id], (down?.forMs ?? 0) / 1000);
    page.add('tidemark_broker_overdue', [id], Number(down?.overdue === true));
    page.add('tidemark_volume_filling', [id], Number(filling !== undefined));
    page.add('tidemark_healing_replicas', [id], healing?.moving ?? 0);
    page.add('tidemark_healing_blocked', [id], Number(healing?.obstacle !== undefined));
  }
}
