import { z } from 'zod';
import { type CelRule, secretNameSchema } from './kind.ts';

export const authenticationSchema = z.enum(['None', 'Scram', 'Certificate']);
export type Authentication = z.output<typeof authenticationSchema>;

const hostSchema = z
  .string()
  .max(253)
  .regex(/^(\*\.)?[a-zA-Z0-9.-]+$/, 'use a host name or an IPv4 address, with no port');

export const tlsSchema = z
  .strictObject({
    secretName: secretNameSchema
      .optional()
      .describe(
        'A Secret with `tls.crt`, `tls.key` and, unless the issuer is public, `ca.crt`, for the client and external listeners. Unset, the operator issues the certificate.',
      ),
    externalSecretName: secretNameSchema.optional().describe('The same, for the external listener only.'),
    extraHosts: z
      .array(hostSchema)
      .max(100)
      .optional()
      .describe('More names for the certificate that the operator issues.'),
    encryptPeers: z.boolean().optional().describe('Whether brokers also speak TLS to each other. Unset, they do.'),
  })
  .describe('If present, even as `{}`, every port speaks TLS.');

export const CERTIFICATES_NEED_TLS: CelRule = {
  rule: "has(self.tls) || ((!has(self.authentication) || self.authentication != 'Certificate') && (!has(self.external) || self.external.authentication != 'Certificate'))",
  message: 'authentication by Certificate needs TLS; add tls: {}',
};

export const OMISSION_OPENS_NOTHING: CelRule = {
  rule: "has(self.authentication) || !has(oldSelf.authentication) || oldSelf.authentication == 'None'",
  message: 'leaving out authentication would let every client do everything; keep it, or write authentication: None',
};
