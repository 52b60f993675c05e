import type { Part } from '../lifecycle/part.ts';
import type { StateTopic } from './state-topic.ts';

export interface WithStateTopics {
  /** By the key type of FindCoordinator. Each kind of coordinator enters its topic when it starts. */
  readonly stateTopics: Map<number, StateTopic>;
}

export const stateTopicsPart: Part<unknown, WithStateTopics> = {
  name: 'state topics',
  start: () => ({ provides: { stateTopics: new Map() } }),
};
