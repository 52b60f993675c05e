import { duration, present } from '../terminal/text.ts';
import { type Facts, reportsOf } from './facts.ts';
import type { Finding } from './finding.ts';

/** As for the alert. A clock that NTP keeps is right to within milliseconds. */
const MAX_SKEW_SECONDS = 10;

export function wrongClocks(facts: Facts): Finding[] {
  return reportsOf(facts).flatMap(({ id, clockSkewSeconds = 0 }): Finding[] => {
    if (Math.abs(clockSkewSeconds) <= MAX_SKEW_SECONDS) return [];
    const direction = clockSkewSeconds > 0 ? 'ahead of' : 'behind';
    return [
      {
        code: 'ClockSkewed',
        severity: 'warning',
        broker: id,
        cause: `The clock of broker ${id} is ${duration(Math.abs(clockSkewSeconds))} ${direction} the cluster's time`,
        evidence: present(
          "It goes by the cluster's time, so it deletes nothing early. A second wrong clock might not be outvoted.",
          facts.survey.length === 2 && "With only two brokers, the other one's clock may be the wrong one.",
        ),
        remedies: [{ advice: "Set its machine's clock right, and see that NTP runs there. No restart is needed." }],
      },
    ];
  });
}
