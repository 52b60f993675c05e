// The certificate library's injector refuses to load without these three functions of the Reflect metadata proposal.
const stored = new WeakMap<object, Map<unknown, unknown>>();

const read = (key: unknown, target: object): unknown => stored.get(target)?.get(key);

function defineMetadata(key: unknown, value: unknown, target: object): void {
  stored.set(target, (stored.get(target) ?? new Map()).set(key, value));
}

if (!('getMetadata' in Reflect)) Object.assign(Reflect, { defineMetadata, getMetadata: read, getOwnMetadata: read });
