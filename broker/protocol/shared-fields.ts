import { int8, int16, int32, string, struct, structs } from './codec/schema.ts';

// Fields that several messages have in common.

/** One bit for each ACL operation. The default says that the client did not ask. */
export const authorizedOperations = int32.default(-0x8000_0000);

export const currentLeader = struct({ leaderId: int32.default(-1), leaderEpoch: int32.default(-1) });

export const nodeEndpoints = structs({ nodeId: int32, host: string, port: int32, rack: string.optional() });

export const alteredResources = structs({
  errorCode: int16,
  errorMessage: string.nullable(),
  resourceType: int8,
  resourceName: string,
});
