import type { ServesMetrics } from './admin/metrics.ts';
import type { ServesRoutes } from './admin/route.ts';
import type { ServesKafka } from './api/handler.ts';
import type { Part } from './lifecycle/part.ts';

type Serves<Context> = ServesKafka<Context> & ServesRoutes<Context> & ServesMetrics<Context>;

/** A part with its handlers, routes and metrics, whatever it needs. */
export type ListedPart = Part<never> & Serves<never>;

/** Parts in order. `Context` is what the next one may need, so a part that is listed too early does not compile. */
export class PartList<Context> {
  readonly parts: readonly ListedPart[];

  constructor(parts: readonly ListedPart[] = []) {
    this.parts = parts;
  }

  add<Provides extends object>(
    part: Part<Context, Provides> & Serves<Context & NoInfer<Provides>>,
  ): PartList<Context & Provides> {
    return new PartList([...this.parts, part]);
  }
}

export type ContextOf<List> = List extends PartList<infer Context> ? Context : never;
