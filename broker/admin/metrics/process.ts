import { collectDefaultMetrics, Registry } from 'prom-client';
import { Histogram } from './histogram.ts';
import type { Page } from './page.ts';

const SAMPLE_PERIOD_MS = 100;

/** Gauges that prom-client names like counters, which promtool rejects. */
const MISNAMED = ['nodejs_active_handles_total', 'nodejs_active_requests_total', 'nodejs_active_resources_total'];

let shared: ProcessMetrics | undefined;

/** The brokers of one process share them, since prom-client cannot stop what it observes. They keep no process alive. */
export function processMetrics(): ProcessMetrics {
  shared ??= new ProcessMetrics();
  return shared;
}

class ProcessMetrics {
  readonly #registry = new Registry();
  /** prom-client's own figures start anew with each scrape, so two Prometheus servers would each miss stalls. */
  readonly #loopDelays = new Histogram();

  constructor() {
    collectDefaultMetrics({ register: this.#registry });
    for (const name of MISNAMED) this.#registry.removeSingleMetric(name);
    let lastMs = performance.now();
    setInterval(() => {
      const nowMs = performance.now();
      this.#loopDelays.observe(Math.max(0, nowMs - lastMs - SAMPLE_PERIOD_MS));
      lastMs = nowMs;
    }, SAMPLE_PERIOD_MS).unref();
  }

  async write(page: Page): Promise<void> {
    page.addHistogram('tidemark_event_loop_delay_seconds', [], this.#loopDelays);
    page.addFormatted(await this.#registry.metrics());
  }
}
