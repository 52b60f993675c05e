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

const USER = 'User';

export const createDelegationToken = defineHandler(CreateDelegationToken, anyone, (request, call) => {
  const { userName, isAuthenticated } = call.identity;
  const principalType = request.ownerPrincipalName ? (request.ownerPrincipalType ?? USER) : USER;
  const principalName = request.ownerPrincipalName || userName;
  const isOwn = principalType === USER && principalName === userName;
  const requestFault =
    !isOwn && !call.rights.may('CreateTokens', 'User', `${principalType}:${principalName}`)
      ? ErrorCode.DELEGATION_TOKEN_AUTHORIZATION_FAILED
      : request.renewers.some((renewer) => renewer.principalType !== USER)
        ? ErrorCode.INVALID_PRINCIPAL_TYPE
        : undefined;
  const errorCode = (isAuthenticated ? requestFault : undefined) ?? refusalCode(call);
  const timeMs = timeWith(errorCode);
  return {
    errorCode,
    principalType,
    principalName,
    tokenRequesterPrincipalType: USER,
    tokenRequesterPrincipalName: userName,
    issueTimestampMs: timeMs,
    expiryTimestampMs: timeMs,
    maxTimestampMs: timeMs,
  };
});

export const renewDelegationToken = defineHandler(RenewDelegationToken, anyone, refuseNewExpiry);
export const expireDelegationToken = defineHandler(ExpireDelegationToken, anyone, refuseNewExpiry);

export const describeDelegationToken = defineHandler(DescribeDelegationToken, anyone, (_, call) => ({
  errorCode: refusalCode(call),
}));

function refuseNewExpiry(_: unknown, call: Call): { errorCode: number; expiryTimestampMs: number } {
  const errorCode = refusalCode(call);
  return { errorCode, expiryTimestampMs: timeWith(errorCode) };
}

/** What Kafka leaves in a refusal's fields for times. */
function timeWith(errorCode: number): number {
  return errorCode === ErrorCode.DELEGATION_TOKEN_AUTH_DISABLED ? 0 : -1;
}

function refusalCode({ identity }: Call): number {
  return identity.isAuthenticated
    ? ErrorCode.DELEGATION_TOKEN_AUTH_DISABLED
    : ErrorCode.DELEGATION_TOKEN_REQUEST_NOT_ALLOWED;
}
