import { setTimeout as sleep } from 'node:timers/promises';

/** Calls `check` until it neither throws nor gives false, and yields what it gave. */
export async function eventually<Value>(check: () => Value | Promise<Value>, timeoutMs = 60_000): Promise<Value> {
  const deadlineMs = performance.now() + timeoutMs;
  for (;;) {
    const startMs = performance.now();
    try {
      const value = await check();
      if (value === false) throw new Error(`this never held: ${check}`);
      return value;
    } catch (error) {
      if (performance.now() > deadlineMs) throw error;
    }
    // A costly check is made less often, to leave the cores to what it waits for.
    await sleep(Math.min(Math.max(25, 3 * (performance.now() - startMs)), 250));
  }
}
