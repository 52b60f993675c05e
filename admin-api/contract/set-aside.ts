import { z } from 'zod';
import { brokerId, count, partitionName } from './fields.ts';

/** The offsets of a partition from `firstOffset` up to, not including, `nextOffset`. */
export const OffsetRange = z.object({ ...partitionName, firstOffset: count, nextOffset: count });
export type OffsetRange = z.infer<typeof OffsetRange>;

export const SetAsideKind = z.enum(['lost', 'damaged', 'log']);
export type SetAsideKind = z.infer<typeof SetAsideKind>;

export const SetAsideFile = z.object({
  /** From `log.dirs`. For the kind `log` it is a folder. */
  path: z.string(),
  kind: SetAsideKind,
  bytes: count,
  /** For the kind `lost`, the offsets whose records are gone. */
  lost: OffsetRange.optional(),
});
export type SetAsideFile = z.infer<typeof SetAsideFile>;

export const SetAsideTotals = z.record(SetAsideKind, z.object({ files: count, bytes: count }));
export type SetAsideTotals = z.infer<typeof SetAsideTotals>;

/** What one volume holds. The totals also count the files for which the list has no room. */
export const SetAsideOnVolume = z.object({ totals: SetAsideTotals, files: z.array(SetAsideFile) });
export type SetAsideOnVolume = z.infer<typeof SetAsideOnVolume>;

export const SetAsideOnBroker = z.discriminatedUnion('answered', [
  SetAsideOnVolume.extend({ id: brokerId, answered: z.literal(true) }),
  z.object({ id: brokerId, answered: z.literal(false), reason: z.string() }),
]);
export type SetAsideOnBroker = z.infer<typeof SetAsideOnBroker>;

export const SetAsideList = z.object({ brokers: z.array(SetAsideOnBroker) });
export type SetAsideList = z.infer<typeof SetAsideList>;

/** The query of a removal. */
export const RemoveSetAside = z.strictObject({
  broker: z
    .string()
    .regex(/^\d{1,9}$/, "expected a broker's id")
    .transform(Number),
  path: z.string().min(1).max(1024),
});
export type RemoveSetAside = z.infer<typeof RemoveSetAside>;
