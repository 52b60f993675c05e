import type { BasicContext, Part } from '../lifecycle/part.ts';
import { type Certificates, Security } from './security.ts';

interface Needs extends BasicContext {
  readonly secret: string;
  readonly certificates?: Certificates;
}

export interface WithSecurity {
  readonly security: Security;
}

export const securityPart: Part<Needs, WithSecurity> = {
  name: 'security',
  start: (needs) => ({ provides: { security: new Security(needs, needs.secret, needs.certificates ?? new Map()) } }),
};
