import { z } from 'zod';

export const brokerId = z.int32().min(0);
export const brokerIds = z.array(brokerId);
export const count = z.int().min(0);
export const positive = z.int32().min(1);
export const config = z.record(z.string(), z.string());
export const settingKeys = z.array(z.string()).max(1000);
export const zones = z.array(z.string().min(1).max(253)).max(1000);
export const address = z.object({ host: z.string(), port: count });
export const partitionName = { topic: z.string(), partition: z.int32().min(0) };
