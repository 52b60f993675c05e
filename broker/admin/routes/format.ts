import type { FormatInfo, UpgradeFormat } from '../../../admin-api/contract.ts';
import { brokerFormats, checkFormatUpgrade } from '../../metadata/format-upgrade.ts';
import { NEWEST_FORMAT } from '../../protocol/formats.ts';
import { RequestError } from '../request-error.ts';
import type { ChangeContext, RouteContext } from '../route.ts';
import { ask } from './ask-controller.ts';
import { currentImage } from './lookups.ts';

export function describeFormat(broker: RouteContext): FormatInfo {
  const image = currentImage(broker);
  return {
    format: image.format,
    newestFormat: NEWEST_FORMAT,
    brokers: brokerFormats(image, broker.config),
    obstacle: checkFormatUpgrade(image, broker.config, NEWEST_FORMAT)?.message,
  };
}

export async function upgradeFormat(broker: ChangeContext, { format }: UpgradeFormat): Promise<FormatInfo> {
  currentImage(broker);
  try {
    await ask(broker, 'upgradeFormat', [format]);
  } catch (error) {
    if (!(error instanceof RequestError && error.code === 'UNSUPPORTED_VERSION')) throw error;
    // A controller of release 0.1.0 does not know the request, so this broker names those that are in the way.
    const refusal = checkFormatUpgrade(broker.image, broker.config, format);
    if (refusal !== undefined) throw RequestError.of(refusal);
    if (format !== broker.image.format) throw error;
  }
  return describeFormat(broker);
}
