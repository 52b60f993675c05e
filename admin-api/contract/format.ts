import { z } from 'zod';
import { brokerId, positive } from './fields.ts';

export const FormatInfo = z.object({
  /** What the cluster writes. */
  format: positive,
  /** The newest that the answering broker reads. */
  newestFormat: positive,
  /** Every broker that is registered or expected, with the newest that it last read. Null if it has never registered. */
  brokers: z.array(z.object({ id: brokerId, newestFormat: positive.nullable() })),
  /** Why an upgrade to `newestFormat` would be refused now. */
  obstacle: z.string().optional(),
});
export type FormatInfo = z.infer<typeof FormatInfo>;

/** The present format is no error. A refusal changes nothing. */
export const UpgradeFormat = z.strictObject({ format: positive });
export type UpgradeFormat = z.infer<typeof UpgradeFormat>;
