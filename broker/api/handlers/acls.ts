import type { WithController } from '../../controller-api/context.ts';
import { type Acl, matchesFilter } from '../../metadata/acls.ts';
import { ErrorCode, type Refusal, refuse } from '../../protocol/error-codes.ts';
import { CreateAcls, DeleteAcls, DescribeAcls } from '../../protocol/messages/acls.ts';
import { createAclsAccess, deleteAclsAccess, describeAclsAccess } from '../access/cluster-rules.ts';
import { aclFromWire, aclToWire, filterFromWire } from '../acl-codes.ts';
import { errorFields, forward } from '../forwarding.ts';
import { type Call, defineHandler } from '../handler.ts';

export const describeAcls = defineHandler(DescribeAcls, describeAclsAccess, (request, call) => {
  const filter = unenforced(call) ?? filterFromWire(request);
  if (!filter.ok) return errorFields(filter);
  const byPattern = new Map<string, [Acl, ...Acl[]]>();
  for (const acl of call.context.image.acls.values()) {
    if (!matchesFilter(acl, filter.value)) continue;
    const pattern = `${acl.resourceType}/${acl.patternType}/${acl.resourceName}`;
    if (byPattern.get(pattern)?.push(acl) === undefined) byPattern.set(pattern, [acl]);
  }
  const resources = [...byPattern.values()].map((acls) => ({ ...aclToWire(acls[0]), acls: acls.map(aclToWire) }));
  return { errorMessage: null, resources };
});

export const createAcls = defineHandler(
  CreateAcls,
  createAclsAccess,
  async ({ creations }, call: Call<WithController>) => {
    const checked = creations.map((creation) => unenforced(call) ?? aclFromWire(creation));
    return { results: (await forward(call, 'createAcls', checked, {})).map(errorFields) };
  },
);

export const deleteAcls = defineHandler(
  DeleteAcls,
  deleteAclsAccess,
  async ({ filters }, call: Call<WithController>) => {
    const checked = filters.map((filter) => unenforced(call) ?? filterFromWire(filter));
    return {
      filterResults: (await forward(call, 'deleteAcls', checked, {})).map((outcome) => ({
        ...errorFields(outcome),
        matchingAcls: outcome.ok ? outcome.value.map((acl) => ({ errorMessage: null, ...aclToWire(acl) })) : [],
      })),
    };
  },
);

/** Whoever adds an ACL must not be left to think that it protects something. */
function unenforced({ context }: Call): Refusal | undefined {
  if (context.config['authorizer.class.name'] !== null) return undefined;
  return refuse(ErrorCode.SECURITY_DISABLED, 'This broker enforces no ACLs, since authorizer.class.name is not set.');
}
