import { type Acl, type Operation, principalOf, type ResourceType, WILDCARD } from '../metadata/acls.ts';
import { LayeredMap } from '../metadata/layered-map.ts';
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
  /** How many ACLs have a prefix of each length. */
  readonly prefixLengths: Map<number, number>;
}

const EVERYONE = principalOf(WILDCARD);
/** Being allowed one of these allows the key too. Being denied one does not deny it. */
const IMPLIED_BY: { readonly [Implied in Operation]?: readonly Operation[] } = {
  Describe: ['Read', 'Write', 'Delete', 'Alter'],
  DescribeConfigs: ['AlterConfigs'],
};

/** The ACLs, arranged so that a verdict does not cost more as they grow in number. */
export class AclIndex {
  readonly #types = new Map<ResourceType, OfType>();
  #acls: ReadonlyMap<string, Acl> = new Map();

  /** Brings it to this version of the image's ACLs, at the cost of what differs from the last. */
  follow(acls: ReadonlyMap<string, Acl>): this {
    if (acls === this.#acls) return this;
    for (const { before, after } of LayeredMap.changes(this.#acls, acls).values()) {
      if (before !== undefined) this.#remove(before);
      if (after !== undefined) this.#add(after);
    }
    this.#acls = acls;
    return this;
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

  #add(acl: Acl): void {
    obtain(this.#entriesOf(acl), acl.principal, () => []).push({ acl, coversHost: hostMatcher(acl.host) });
    this.#countPrefix(acl, 1);
  }

  /** Nothing empty stays, since a pattern with no ACL left makes its resources unlisted again. */
  #remove(acl: Acl): void {
    const entries = this.#entriesOf(acl);
    const others = entries.get(acl.principal)?.filter((entry) => entry.acl !== acl) ?? [];
    if (others.length > 0) entries.set(acl.principal, others);
    else entries.delete(acl.principal);
    if (entries.size === 0) this.#ofType(acl)[acl.patternType].delete(acl.resourceName);
    this.#countPrefix(acl, -1);
  }

  #countPrefix(acl: Acl, step: 1 | -1): void {
    if (acl.patternType !== 'Prefixed') return;
    const { prefixLengths } = this.#ofType(acl);
    const { length } = acl.resourceName;
    const count = (prefixLengths.get(length) ?? 0) + step;
    if (count > 0) prefixLengths.set(length, count);
    else prefixLengths.delete(length);
  }

  #entriesOf(acl: Acl): Entries {
    return obtain(this.#ofType(acl)[acl.patternType], acl.resourceName, (): Entries => new Map());
  }

  #ofType({ resourceType }: Acl): OfType {
    return obtain(this.#types, resourceType, () => ({
      Literal: new Map(),
      Prefixed: new Map(),
      prefixLengths: new Map(),
    }));
  }

  #bearingOn(type: ResourceType, name: string): Entries[] {
    const ofType = this.#types.get(type);
    if (ofType === undefined) return [];
    const found = [ofType.Literal.get(name), ofType.Literal.get(WILDCARD)];
    for (const length of ofType.prefixLengths.keys()) {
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
