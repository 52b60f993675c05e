import { type Acl, type AclFilter, OPERATIONS, PATTERN_TYPES, PERMISSIONS, RESOURCE_TYPES } from '../metadata/acls.ts';
import type { ElementOf, RequestOf, ResponseOf } from '../protocol/codec/schema.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import type { CreateAcls, DeleteAcls, DescribeAcls } from '../protocol/messages/acls.ts';

// ACLs by Kafka's numbers, in which 0 is unknown, 1 is any, and the members of each list follow.

type WireAcl = ElementOf<ElementOf<ResponseOf<typeof DeleteAcls>, 'filterResults'>, 'matchingAcls'>;

const ANY = 1;
const FIRST = 2;
const PATTERN_FILTERS = ['Match', ...PATTERN_TYPES] as const;

export function aclToWire(acl: Acl): WireAcl {
  return {
    resourceType: RESOURCE_TYPES.indexOf(acl.resourceType) + FIRST,
    resourceName: acl.resourceName,
    patternType: PATTERN_FILTERS.indexOf(acl.patternType) + FIRST,
    principal: acl.principal,
    host: acl.host,
    operation: OPERATIONS.indexOf(acl.operation) + FIRST,
    permissionType: PERMISSIONS.indexOf(acl.permission) + FIRST,
  };
}

export function aclFromWire(creation: ElementOf<RequestOf<typeof CreateAcls>, 'creations'>): OrRefusal<Acl> {
  const { resourceName, principal, host } = creation;
  const resourceType = RESOURCE_TYPES[creation.resourceType - FIRST];
  const patternType = PATTERN_FILTERS[creation.resourcePatternType - FIRST];
  const operation = OPERATIONS[creation.operation - FIRST];
  const permission = PERMISSIONS[creation.permissionType - FIRST];
  if (!resourceType || !patternType || patternType === 'Match' || !operation || !permission) {
    return refuse(ErrorCode.INVALID_REQUEST, 'An ACL names one resource type, pattern type, operation and permission.');
  }
  return accept({ resourceType, resourceName, patternType, principal, host, operation, permission });
}

export function filterFromWire(wire: RequestOf<typeof DescribeAcls>): OrRefusal<AclFilter> {
  let isKnown = true;
  const member = <Member>(members: readonly Member[], code: number): Member | undefined => {
    // Taken for "any", an unknown number would delete more than was meant.
    isKnown &&= code === ANY || members[code - FIRST] !== undefined;
    return members[code - FIRST];
  };
  const filter = {
    resourceType: member(RESOURCE_TYPES, wire.resourceTypeFilter),
    resourceName: wire.resourceNameFilter ?? undefined,
    patternType: member(PATTERN_FILTERS, wire.patternTypeFilter),
    principal: wire.principalFilter ?? undefined,
    host: wire.hostFilter ?? undefined,
    operation: member(OPERATIONS, wire.operation),
    permission: member(PERMISSIONS, wire.permissionType),
  };
  if (isKnown) return accept(filter);
  return refuse(ErrorCode.INVALID_REQUEST, 'The filter has an unknown type, operation or permission.');
}
