import { z } from 'zod';
import { config, settingKeys } from './fields.ts';

/** The broker settings that hold for the whole cluster and need no restart. */
export const ClusterConfig = z.object({ config });
export type ClusterConfig = z.infer<typeof ClusterConfig>;

export const ReplaceConfig = ClusterConfig.strict();

/** The settings that neither field names stay as they are. */
export const ChangeConfig = z.strictObject({ config: config.optional(), unset: settingKeys.optional() });
export type ChangeConfig = z.infer<typeof ChangeConfig>;
