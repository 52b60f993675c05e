import { z } from 'zod';
import { partitionName } from './fields.ts';

export const ApiError = z.object({
  /** The name of a Kafka error code, or UNAUTHORIZED, TLS_REQUIRED or NOT_FOUND. */
  code: z.string(),
  message: z.string(),
});
export type ApiError = z.infer<typeof ApiError>;

export const ErrorBody = z.object({ error: ApiError });
export type ErrorBody = z.infer<typeof ErrorBody>;

export const PartitionResult = z.object({ ...partitionName, error: ApiError.optional() });
export type PartitionResult = z.infer<typeof PartitionResult>;

export const PartitionResults = z.object({ results: z.array(PartitionResult) });
export type PartitionResults = z.infer<typeof PartitionResults>;
