import type { Timer } from '../../host/clock.ts';
import type { ConnectionContext } from './services.ts';

const MAX_CHECK_PERIOD_MS = 1000;

/** Knows when a broker has been cut off for so long that its users may have been deleted without its hearing of it. */
export class IsolationWatch {
  readonly #timer: Timer | undefined;
  #sinceMs: number | undefined;
  #isOverdue = false;

  constructor(context: Pick<ConnectionContext, 'host' | 'config' | 'isIsolated'>, onOverdue: () => void) {
    const { host, config } = context;
    const listeners = [...config.security.values()];
    if (listeners.every(({ mechanisms, clientAuth }) => mechanisms.length === 0 && clientAuth === 'none')) return;
    const maxMs = config['authentication.max.isolation.ms'];
    this.#timer = host.clock.every(Math.min(MAX_CHECK_PERIOD_MS, maxMs), () => {
      const nowMs = host.clock.nowMs();
      this.#sinceMs = context.isIsolated ? (this.#sinceMs ?? nowMs) : undefined;
      this.#isOverdue = nowMs - (this.#sinceMs ?? nowMs) >= maxMs;
      if (this.#isOverdue) onOverdue();
    });
  }

  get isOverdue(): boolean {
    return this.#isOverdue;
  }

  stop(): void {
    this.#timer?.cancel();
  }
}
