import { checkFormatUpgrade } from '../../metadata/format-upgrade.ts';
import { accept, type OrRefusal } from '../../protocol/error-codes.ts';
import type { BrokerConfig } from '../../settings/broker-config.ts';
import type { Plan } from './plan.ts';

export function upgradeFormat(plan: Plan, config: BrokerConfig, format: number): OrRefusal<null> {
  const refusal = checkFormatUpgrade(plan.image, config, format);
  if (refusal !== undefined) return refusal;
  plan.draft.raiseFormat(format);
  return accept(null);
}
