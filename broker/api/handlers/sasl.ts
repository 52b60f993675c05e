import { ErrorCode } from '../../protocol/error-codes.ts';
import { SaslAuthenticate, SaslHandshake } from '../../protocol/messages/sasl.ts';
import { anyone } from '../access/rule.ts';
import { defineHandler } from '../handler.ts';

// A `Login` serves these two. Here they come from a client that has logged in already, or has no need to.

export const saslHandshake = defineHandler(SaslHandshake, anyone, () => ({ errorCode: ErrorCode.ILLEGAL_SASL_STATE }));

export const saslAuthenticate = defineHandler(SaslAuthenticate, anyone, () => ({
  errorCode: ErrorCode.ILLEGAL_SASL_STATE,
  errorMessage: 'This connection expects no SASL login.',
}));
