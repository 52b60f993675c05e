import type { Work } from '../host/scheduler.ts';
import type { BasicContext, Part, RunningPart } from '../lifecycle/part.ts';
import { type Certificates, Security } from './security.ts';

const INDEXING: Work = { name: 'ACL index', priority: 'cluster' };

interface Needs extends BasicContext {
  readonly secrets: readonly [string, ...string[]];
  readonly seed?: string;
  readonly certificates?: Certificates;
}

export interface WithSecurity {
  readonly security: Security;
}

export const securityPart: Part<Needs, WithSecurity> = {
  name: 'security',
  start(needs): RunningPart<WithSecurity> {
    const security = new Security(needs, needs.seed ?? needs.secrets[0], needs.certificates ?? new Map());
    return {
      provides: { security },
      onMetadata({ acls }): void {
        if (acls.size > 0) void needs.host.scheduler.run(INDEXING, security.indexAcls());
      },
    };
  },
};
