import type { BasicContext, Part, RunningPart } from '../lifecycle/part.ts';
import { ControllerCounts } from './metrics/controller-counts.ts';
import { TrafficCounts } from './metrics/traffic-counts.ts';

export interface WithCounters {
  readonly traffic: TrafficCounts;
  readonly controllerCounts: ControllerCounts;
}

/** The sums that the Kafka API and the controller add to, and that the admin port reports. */
export const countersPart: Part<Pick<BasicContext, 'image'>, WithCounters> = {
  name: 'counters',
  start(needs): RunningPart<WithCounters> {
    const traffic = new TrafficCounts((topicId) => needs.image.topics.has(topicId));
    return { provides: { traffic, controllerCounts: new ControllerCounts() } };
  },
};
