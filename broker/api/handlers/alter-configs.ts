import type { WithController } from '../../controller-api/context.ts';
import { accept, ErrorCode, refuse } from '../../protocol/error-codes.ts';
import { AlterConfigs } from '../../protocol/messages/alter-configs.ts';
import { quoted } from '../../settings/setting.ts';
import { alterConfigsAccess } from '../access/cluster-rules.ts';
import { alterResources } from '../config-resources.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';

/** Replaces all of each resource's own settings. */
export const alterConfigs = defineHandler(AlterConfigs, alterConfigsAccess, (request, call: Call<WithController>) =>
  alterResources(call, request, (settings) => {
    const unset = settings.find(({ value }) => value === null);
    if (unset !== undefined)
      return refuse(ErrorCode.INVALID_REQUEST, `The setting ${quoted(unset.name)} has no value.`);
    return accept({ config: Object.fromEntries(settings.map(({ name, value }) => [name, value ?? ''])) });
  }),
);
