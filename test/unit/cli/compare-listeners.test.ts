import { expect, test } from 'vitest';
import { listenerDifferences } from '../../../cli/jobs/check/compare-listeners.ts';

const one = { name: 'one', port: 9095, authentication: 'Scram', expose: { type: 'NodePort' } };
const two = { name: 'two', port: 9096, authentication: 'Scram' };

test.each([
  [[two, one], []],
  [[one, two, { ...two, name: 'three' }], [['listeners.three', 'Restart.']]],
  [[one], [['listeners.two', expect.stringMatching(/cut off.* Restart\.$/)]]],
  [[one, { ...two, port: 9097 }], [['listeners.two.port', 'Its clients are interrupted. Restart.']]],
  [
    [{ ...one, expose: { type: 'NodePort', brokerAnnotations: { a: 'b' } } }, two],
    [['listeners.one.expose.brokerAnnotations', undefined]],
  ],
])('check tells what change %# of the listeners does', (listeners, told) => {
  const differences = listenerDifferences({ listeners: [one, two] }, { listeners }, 'Restart.');
  expect(differences.map(({ field, effect }) => [field, effect])).toEqual(told);
});
