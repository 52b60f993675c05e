import { z } from 'zod';

const QUANTITY = /^[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?$/;
const quantitySchema = z
  .union([z.int().min(0), z.string().regex(QUANTITY, 'use a quantity such as 500m, 2 or 1Gi')])
  .meta({ 'x-kubernetes-int-or-string': true, pattern: QUANTITY.source });

export const resourcesSchema = z.strictObject({
  requests: z.record(z.string(), quantitySchema).optional().describe('What each broker is sure to get.'),
  limits: z.record(z.string(), quantitySchema).optional().describe('The most that each broker may use.'),
});

export const volumeSizeSchema = z
  .string()
  .max(20)
  .regex(/^([1-9][0-9]*(\.[0-9]+)?|0\.[0-9]*[1-9][0-9]*)[MGTP]i?$/, 'use a size with a unit, such as 10Gi');

export const classNameSchema = z.string().min(1).max(253);

export const storageSchema = z
  .strictObject({
    size: volumeSizeSchema.describe(
      "The least size of each broker's volume, such as `10Gi`. Smaller volumes are grown.",
    ),
    className: classNameSchema
      .optional()
      .describe(
        "The volumes' StorageClass. Unset, the default class. Once there are volumes it can only name theirs, so add a pool to move to another.",
      ),
  })
  .describe('The volume of each broker.');
