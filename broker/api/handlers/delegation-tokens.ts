// Delegation tokens are off, and these are the answers of a Kafka without delegation.token.secret.key.
import { ErrorCode } from '../../protocol/error-codes.ts';
import {
  CreateDelegationToken,
  DescribeDelegationToken,
  ExpireDelegationToken,
  RenewDelegationToken,
} from '../../protocol/messages/delegation-tokens.ts';
import { anyone } from '../access/rule.ts';
import { type Call, defineHandler } from '../handler.ts';

const NO_TIME = -1;

export const createDelegationToken = defineHandler(CreateDelegationToken, anyone, (request, call) => {
  const { userName } = call.identity;
  return {
    errorCode: refusalCode(call),
    principalType: request.ownerPrincipalName ? (request.ownerPrincipalType ?? 'User') : 'User',
    principalName: request.ownerPrincipalName || userName,
    tokenRequesterPrincipalType: 'User',
    tokenRequesterPrincipalName: userName,
    issueTimestampMs: NO_TIME,
    expiryTimestampMs: NO_TIME,
    maxTimestampMs: NO_TIME,
  };
});

export const renewDelegationToken = defineHandler(RenewDelegationToken, anyone, refuseNewExpiry);
export const expireDelegationToken = defineHandler(ExpireDelegationToken, anyone, refuseNewExpiry);

export const describeDelegationToken = defineHandler(DescribeDelegationToken, anyone, (_, call) => ({
  errorCode: refusalCode(call),
}));

function refuseNewExpiry(_: unknown, call: Call): { errorCode: number; expiryTimestampMs: number } {
  return { errorCode: refusalCode(call), expiryTimestampMs: NO_TIME };
}

function refusalCode({ identity }: Call): number {
  return identity.isAuthenticated
    ? ErrorCode.DELEGATION_TOKEN_AUTH_DISABLED
    : ErrorCode.DELEGATION_TOKEN_REQUEST_NOT_ALLOWED;
}
