import { int8, int16, int32, string, struct, structs } from './codec/schema.ts';

// Fields that several messages have in common, and values that mean something to more than one handler or rule.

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

/** Of `isolationLevel`, in Fetch and ListOffsets. */
export const READ_COMMITTED = 1;
/** Of `replicaId`, in the same two: a tool that may ask any replica. */
export const DEBUGGING_REPLICA_ID = -2;

/** Of FindCoordinator's `keyType`. */
export const KeyType = { group: 0, transaction: 1, share: 2 } as const;
