export const QUOTA_KINDS = ['producer_byte_rate', 'consumer_byte_rate'] as const;
export type QuotaKind = (typeof QUOTA_KINDS)[number];

/** Whom a quota is for. Null stands for each user or client that has none of its own. At least one part is there. */
export interface QuotaEntity {
  readonly user?: string | null;
  readonly clientId?: string | null;
}

/** Bytes a second, on each broker. */
export type QuotaRates = { readonly [Kind in QuotaKind]?: number };

export interface Quota {
  readonly entity: QuotaEntity;
  readonly rates: QuotaRates;
}

export function quotaKey({ user, clientId }: QuotaEntity): string {
  return JSON.stringify({ user, clientId });
}
