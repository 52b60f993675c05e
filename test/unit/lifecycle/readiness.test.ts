import { expect, test } from 'vitest';
import { readinessOf } from '../../../broker/lifecycle/readiness.ts';

const SOUND = { phase: 'running', own: { fenced: false }, isIsolated: false };

test('a broker is ready unless something is wrong, and of several reasons it gives the most basic', () => {
  const faults = [
    [{ whyAwaited: 'orders/0 needs it' }, 'orders/0 needs it'],
    [{ isIsolated: true }, 'cut off from the controller and from every other broker'],
    [{ own: { fenced: true } }, 'fenced by the controller'],
    [{ own: undefined }, 'not yet registered with the controller'],
    [{ suspension: 'the metadata is lost' }, 'the metadata is lost'],
    [{ phase: 'stopping' }, 'stopping'],
    [{ phase: 'starting' }, 'recovering its logs'],
  ] as const;
  const facts = { ...SOUND };
  expect(readinessOf(facts)).toEqual({ ready: true });
  for (const [fault, reason] of faults)
    expect(readinessOf(Object.assign(facts, fault))).toEqual({ ready: false, reason });
});
