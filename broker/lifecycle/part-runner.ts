import type { MetadataDelta } from '../metadata/delta.ts';
import type { Part, PartDirectory, RegistrationStatus, RunningPart } from './part.ts';

/** Starts a list of parts in order, tells them of changes in order, and stops them in reverse order. */
export class PartRunner<Listed extends Part<never>> implements PartDirectory<Listed> {
  readonly all: readonly Listed[];
  readonly #contexts = new Map<object, object>();
  readonly #running: RunningPart[] = [];

  constructor(parts: readonly Listed[]) {
    this.all = parts;
  }

  contextOf(part: object): object | undefined {
    return this.#contexts.get(part);
  }

  /** Resolves to `given` with all that the parts provide. If one cannot start, those before it are stopped. */
  async start(given: object): Promise<object> {
    let context = given;
    try {
      for (const part of this.all) {
        // The type of the list has checked that the context meets the part's needs.
        const running = await part.start(context as never);
        this.#running.push(running);
        if (running.provides !== undefined) context = extended(context, running.provides, part.name);
        this.#contexts.set(part, context);
      }
    } catch (error) {
      // The caller needs to know why the start failed, more than what else went wrong after it.
      await this.stop().catch(() => undefined);
      throw error;
    }
    return context;
  }

  onMetadata(delta: MetadataDelta, status: RegistrationStatus): void {
    for (const running of this.#running) running.onMetadata?.(delta, status);
  }

  /** A part that fails to stop keeps no other from stopping. The first such failure is thrown at the end. */
  async stop(): Promise<void> {
    const failures: unknown[] = [];
    for (const step of ['stop', 'close'] as const) {
      for (const running of this.#running.toReversed()) {
        try {
          await running[step]?.();
        } catch (error) {
          failures.push(error);
        }
      }
    }
    this.#running.length = 0;
    if (failures.length > 0) throw failures[0];
  }
}

/** A new object, so that no part ever holds one that is still being put together. */
function extended(context: object, provides: object, partName: string): object {
  const taken = Object.keys(provides).find((name) => name in context);
  if (taken !== undefined) throw new Error(`the part ${partName} provides ${taken}, which the broker already has`);
  const members = { ...Object.getOwnPropertyDescriptors(context), ...Object.getOwnPropertyDescriptors(provides) };
  return Object.defineProperties({}, members);
}
