import { type Acl, type Operation, principalOf, type ResourceType, WILDCARD } from '../metadata/acls.ts';
import { type Address, hostMatcher } from './host-pattern.ts';

export interface Requester {
  readonly principal: string;
  readonly address: Address | undefined;
}

/** `unlisted`: no ACL names the resource, for anyone. */
export type AclVerdict = 'allowed' | 'denied' | 'unlisted';

interface Entry {
  readonly acl: Acl;
  readonly coversHost: (address: Address | undefined) => boolean;
}

/** The ACLs of one resource pattern, by principal. */
type Entries = Map<string, Entry[]>;

interface OfType {
  readonly Literal: Map<string, Entries>;
  readonly Prefixed: Map<string, Entries>;
  readonly prefixLengths: Set<number>;
}

const EVERYONE = principalOf(WILDCARD);
/** Being allowed one of these allows the key too. Being denied one does not deny it. */
const IMPLIED_BY: { readonly [Implied in Operation]?: readonly Operation[] } = {
  Describe: ['Read', 'Write', 'Delete', 'Alter'],
  DescribeConfigs: ['AlterConfigs'],
};

/** One version of the ACLs, arranged so that a verdict does not cost more as they grow in number. */
export class AclIndex {
  readonly #types = new Map<ResourceType, OfType>();

  constructor(acls: Iterable<Acl>) {
    for (const acl of acls) {
      const ofType = obtain(this.#types, acl.resourceType, () => ({
        Literal: new Map(),
        Prefixed: new Map(),
        prefixLengths: new Set<number>(),
      }));
      if (acl.patternType === 'Prefixed') ofType.prefixLengths.add(acl.resourceName.length);
      const entries = obtain(ofType[acl.patternType], acl.resourceName, (): Entries => new Map());
      obtain(entries, acl.principal, () => []).push({ acl, coversHost: hostMatcher(acl.host) });
    }
  }

  judge({ principal, address }: Requester, operation: Operation, type: ResourceType, name: string): AclVerdict {
    const bearing = this.#bearingOn(type, name);
    let isAllowed = false;
    for (const entries of bearing) {
      for (const { acl, coversHost } of [...(entries.get(principal) ?? []), ...(entries.get(EVERYONE) ?? [])]) {
        // An address that is not known may be the very one that is denied.
        if (!coversHost(address) && (address !== undefined || acl.permission === 'Allow')) continue;
        const isNamed = acl.operation === operation || acl.operation === 'All';
        if (acl.permission === 'Allow')
          isAllowed ||= isNamed || IMPLIED_BY[operation]?.includes(acl.operation) === true;
        else if (isNamed) return 'denied';
      }
    }
    if (isAllowed) return 'allowed';
    return bearing.length === 0 ? 'unlisted' : 'denied';
  }

  /** A name for each pattern that mentions the principal, and one that only a wildcard covers. */
  *sampleNames(principal: string, type: ResourceType): Iterable<string> {
    yield '\0';
    for (const patternType of ['Literal', 'Prefixed'] as const) {
      for (const [name, entries] of this.#types.get(type)?.[patternType] ?? []) {
        if (entries.has(principal) || entries.has(EVERYONE)) yield patternType === 'Literal' ? name : `${name}\0`;
      }
    }
  }

  #bearingOn(type: ResourceType, name: string): Entries[] {
    const ofType = this.#types.get(type);
    if (ofType === undefined) return [];
    const found = [ofType.Literal.get(name), ofType.Literal.get(WILDCARD)];
    for (const length of ofType.prefixLengths) {
      if (length <= name.length) found.push(ofType.Prefixed.get(name.slice(0, length)));
    }
    return found.filter((entries) => entries !== undefined);
  }
}

function obtain<Key, Value>(map: Map<Key, Value>, key: Key, create: () => NoInfer<Value>): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}
