import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ObjectIndex } from '../../../operator/runtime/object-index.ts';

const metadata = fc.record({ namespace: fc.constantFrom('a', 'b'), name: fc.constantFrom('x', 'y') });
const event = fc.record({ isDeleted: fc.boolean(), object: fc.record({ metadata, key: fc.constantFrom('1', '2') }) });

test('after any events, the index finds what a search of all objects does', () => {
  const property = fc.property(fc.array(event, { maxLength: 30, size: 'max' }), (events) => {
    const index = new ObjectIndex(({ key }) => key);
    const all = new Map();
    for (const { isDeleted, object } of events) {
      const name = `${object.metadata.namespace}/${object.metadata.name}`;
      index[isDeleted ? 'delete' : 'set'](object);
      all[isDeleted ? 'delete' : 'set'](name, object);
    }
    for (const key of ['1', '2']) {
      expect(new Set(index.like({ key }))).toEqual(new Set([...all.values()].filter((each) => each.key === key)));
    }
  });
  fc.assert(property);
});
