import { checkFormatUpgrade } from '../../metadata/format-upgrade.ts';
import { accept, type OrRefusal } from '../../protocol/error-codes.ts';
import type { BrokerConfig } from '../../settings/broker-config.ts';
import type { CommitBuilder } from './commit-builder.ts';

export function upgradeFormat(commit: CommitBuilder, config: BrokerConfig, format: number): OrRefusal<null> {
  const refusal = checkFormatUpgrade(commit.image, config, format);
  if (refusal !== undefined) return refusal;
  commit.imageBuilder.raiseFormat(format);
  return accept(null);
}
