import { brokersNamed, listed } from '../terminal/text.ts';
import { type Facts, reportsOf } from './facts.ts';
import type { Finding } from './finding.ts';

export function differingDefaults(facts: Facts): Finding[] {
  const brokers = reportsOf(facts).flatMap(({ id, topicDefaults }) => (topicDefaults ? [{ id, topicDefaults }] : []));
  const keys = [...new Set(brokers.flatMap(({ topicDefaults }) => Object.keys(topicDefaults)))].sort();
  const evidence = keys.flatMap((key) => {
    const idsByValue = new Map<string, number[]>();
    for (const { id, topicDefaults } of brokers) {
      const value = topicDefaults[key] ?? 'not set';
      idsByValue.set(value, [...(idsByValue.get(value) ?? []), id]);
    }
    const values = [...idsByValue].map(([value, ids]) => `${value} on ${brokersNamed(ids)}`);
    return values.length > 1 ? [`The default of ${key} is ${listed(values)}.`] : [];
  });
  if (evidence.length === 0) return [];
  return [
    {
      code: 'TopicDefaultsDiffer',
      severity: 'warning',
      cause: "The brokers' settings give topics different defaults",
      evidence: [
        ...evidence,
        "The controller's values hold, so a failover can change them. One that keeps less waits until all agree.",
      ],
      remedies: [
        { advice: 'Give every broker the same settings. If a rolling restart is changing them, wait for it.' },
      ],
    },
  ];
}
