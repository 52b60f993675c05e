import type { WithController } from '../../controller-api/context.ts';
import type { QuotaChange } from '../../controller-api/requests.ts';
import { MAX_NAME_CHARS } from '../../metadata/acls.ts';
import { QUOTA_KINDS, type QuotaEntity, type QuotaKind, quotaKey } from '../../metadata/quotas.ts';
import type { ElementOf, RequestOf } from '../../protocol/codec/schema.ts';
import { accept, ErrorCode, type OrRefusal, type Refusal, refuse } from '../../protocol/error-codes.ts';
import { AlterClientQuotas, DescribeClientQuotas } from '../../protocol/messages/client-quotas.ts';
import { own, quoted } from '../../settings/setting.ts';
import { alterQuotasAccess, describeQuotasAccess } from '../access/cluster-rules.ts';
import { at, errorFields, forward, REPEATED } from '../forwarding.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';

type Filter = RequestOf<typeof DescribeClientQuotas>;
type Entry = ElementOf<RequestOf<typeof AlterClientQuotas>, 'entries'>;

const PARTS: Readonly<Record<string, keyof QuotaEntity>> = { user: 'user', 'client-id': 'clientId' };
const MatchType = { exact: 0, default: 1, any: 2 } as const;

export const describeClientQuotas = defineHandler(DescribeClientQuotas, describeQuotasAccess, (filter, { context }) => {
  const refusal = filterRefusal(filter);
  if (refusal !== undefined) return { ...errorFields(refusal), entries: null };
  const entries = [...context.image.quotas.values()].map(({ entity, rates }) => ({
    entity: Object.entries(PARTS).flatMap(([entityType, part]) => {
      const entityName = entity[part];
      return entityName === undefined ? [] : { entityType, entityName };
    }),
    values: Object.entries(rates).map(([key, value]) => ({ key, value })),
  }));
  return { entries: entries.filter(({ entity }) => matches(entity, filter)) };
});

export const alterClientQuotas = defineHandler(
  AlterClientQuotas,
  alterQuotasAccess,
  async (request, call: Call<WithController>) => {
    const seen = new Set<string>();
    const entries = request.entries.filter((entry) => !onlyClearsAddress(entry));
    const checked = entries.map(changeOf).map((change) => {
      if (!change.ok) return change;
      const key = quotaKey(change.value.entity);
      if (seen.has(key)) return REPEATED;
      seen.add(key);
      return change;
    });
    const outcomes = await forward(call, 'changeQuotas', checked, request);
    const byEntry = new Map(outcomes.map((outcome, index) => [at(entries, index), outcome]));
    return {
      entries: request.entries.map((entry) => ({
        entity: entry.entity,
        ...errorFields(byEntry.get(entry) ?? accept(null)),
      })),
    };
  },
);

/** No address has a quota, so there is nothing to remove. */
function onlyClearsAddress({ entity, ops }: Entry): boolean {
  return entity.length === 1 && entity[0]?.entityType === 'ip' && ops.every(({ remove }) => remove);
}

function invalid(message: string): Refusal {
  return refuse(ErrorCode.INVALID_REQUEST, message);
}

/** Kafka's tools list the quotas of type `ip` along with the others, so that type is known, and has none. */
function filterRefusal({ components }: Filter): Refusal | undefined {
  const types = new Set(components.map(({ entityType }) => entityType));
  if (types.size < components.length || types.has('')) return invalid('A filter names each type of entity once.');
  for (const { entityType, matchType, match } of components) {
    if (
      matchType < MatchType.exact ||
      matchType > MatchType.any ||
      (matchType === MatchType.exact) === (match === null)
    ) {
      return invalid('A filter matches a name, the default or any, and gives a name only for the first.');
    }
    if (own(PARTS, entityType) === undefined && entityType !== 'ip') {
      return refuse(ErrorCode.UNSUPPORTED_VERSION, `There are no quotas for entities of type ${quoted(entityType)}.`);
    }
  }
  return undefined;
}

function matches(entity: Entry['entity'], { components, strict }: Filter): boolean {
  if (strict && entity.length !== components.length) return false;
  return components.every(({ entityType, matchType, match }) =>
    entity.some((part) => part.entityType === entityType && (matchType === MatchType.any || part.entityName === match)),
  );
}

function changeOf({ entity: parts, ops }: Entry): OrRefusal<QuotaChange> {
  const entity: { user?: string | null; clientId?: string | null } = {};
  for (const { entityType, entityName } of parts) {
    const part = own(PARTS, entityType);
    if (part === undefined) return invalid(`Quotas are for a user or a client-id, not for ${quoted(entityType)}.`);
    if (part in entity) return REPEATED;
    if (entityName === '' || (entityName?.length ?? 0) > MAX_NAME_CHARS) {
      return invalid(`A name has from 1 to ${MAX_NAME_CHARS} characters.`);
    }
    entity[part] = entityName;
  }
  if (parts.length === 0) return invalid('A quota is for a user, a client-id or both.');
  if (new Set(ops.map(({ key }) => key)).size < ops.length) return REPEATED;
  const set: { [Kind in QuotaKind]?: number } = {};
  const remove: QuotaKind[] = [];
  for (const { key, value, remove: isRemoval } of ops) {
    const kind = QUOTA_KINDS.find((each) => each === key);
    // Tools remove every quota that a user is not to have, and one that cannot be set is gone already.
    if (kind === undefined && isRemoval) continue;
    if (kind === undefined) return invalid(`The quotas are ${QUOTA_KINDS.join(' and ')}, not ${quoted(key)}.`);
    if (isRemoval) remove.push(kind);
    else if (Number.isInteger(value) && value > 0 && value <= 2 ** 63) set[kind] = value;
    else return invalid(`${kind} must be a whole number above 0, not ${value}.`);
  }
  return accept({ entity, set, remove });
}
