import { type Acl, aclKey } from '../acls.ts';
import { type Quota, quotaKey } from '../quotas.ts';
import type { UserState } from '../users.ts';
import type { Entity } from './entity.ts';

type UserRecord =
  { readonly type: 'user'; readonly user: UserState } | { readonly type: 'userRemoved'; readonly name: string };

/** By name. */
export const USERS: Entity<string, UserState, UserRecord> = {
  fields: { user: { user: true }, userRemoved: { name: true } },
  apply(record, users): void {
    if (record.type === 'user') users.set(record.user.name, record.user);
    else users.delete(record.name);
  },
  snapshot: (user) => [{ type: 'user', user }],
};

/** By `aclKey`. */
export const ACLS: Entity<string, Acl, { readonly type: 'acl' | 'aclRemoved'; readonly acl: Acl }> = {
  fields: { acl: { acl: true }, aclRemoved: { acl: true } },
  apply({ type, acl }, acls): void {
    if (type === 'acl') acls.set(aclKey(acl), acl);
    else acls.delete(aclKey(acl));
  },
  snapshot: (acl) => [{ type: 'acl', acl }],
};

/** By `quotaKey`. A record with no rates removes the quota. */
export const QUOTAS: Entity<string, Quota, { readonly type: 'quota'; readonly quota: Quota }> = {
  fields: { quota: { quota: true } },
  apply({ quota }, quotas): void {
    if (Object.keys(quota.rates).length === 0) quotas.delete(quotaKey(quota.entity));
    else quotas.set(quotaKey(quota.entity), quota);
  },
  snapshot: (quota) => [{ type: 'quota', quota }],
};
