import type { RegistrationStatus } from './part.ts';

export type Readiness = { readonly ready: true } | { readonly ready: false; readonly reason: string };

export interface ReadinessFacts extends RegistrationStatus {
  readonly phase: 'starting' | 'running' | 'stopping';
  /** It hears neither the controller nor any other broker. */
  readonly isIsolated: boolean;
  /** Why other brokers may not stop until this one has caught up, if that is so. */
  readonly whyAwaited: string | undefined;
}

export function readinessOf(facts: ReadinessFacts): Readiness {
  const reason = whyUnready(facts);
  return reason === undefined ? { ready: true } : { ready: false, reason };
}

function whyUnready({ phase, suspension, own, isIsolated, whyAwaited }: ReadinessFacts): string | undefined {
  if (phase === 'starting') return 'recovering its logs';
  if (phase === 'stopping') return 'stopping';
  if (suspension !== undefined) return suspension;
  if (own === undefined) return 'not yet registered with the controller';
  if (own.fenced) return 'fenced by the controller';
  // It may have been fenced without hearing of it.
  if (isIsolated) return 'cut off from the controller and from every other broker';
  return whyAwaited;
}
