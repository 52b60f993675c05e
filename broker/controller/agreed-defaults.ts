import type { ClusterImage } from '../metadata/image.ts';
import type { BrokerSession } from './broker-session.ts';

/** The topic keys to which the settings of all brokers give one default. None while a broker has not told its own. */
export function agreedDefaultKeys(image: ClusterImage, sessions: Iterable<BrokerSession>): string[] {
  const told = new Map([...sessions].map(({ incarnation, hello }) => [incarnation, hello?.topicDefaults]));
  const [first = {}, ...others] = [...image.brokers.values()].map(({ incarnation }) => told.get(incarnation));
  return Object.keys(first).filter((key) => others.every((defaults) => defaults?.[key] === first[key]));
}
