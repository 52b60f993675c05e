// What every part of the verdict shares: the reports, and the measure by which a broker stands out from the others.
import {
  type Delays,
  type HealthReport,
  NOTABLE_MS,
  PATTERNS,
  type Pattern,
} from '../../controller-api/health-report.ts';
import type { ProbationReason } from '../../metadata/probation.ts';

export const TIMES_THE_OTHERS = 4;
export const MIN_WITNESSES = 2;

export interface Observation {
  /** The last report of each active broker, unless it is old. */
  readonly reports: ReadonlyMap<number, HealthReport>;
  readonly brokers: readonly number[];
  readonly active: readonly number[];
  /** They are no witnesses against others, and no measure for them. */
  readonly onProbation: ReadonlyMap<number, { readonly reason: string }>;
  readonly controllerId: number;
}

export interface Sickness {
  readonly brokerId: number;
  readonly reason: Exclude<ProbationReason, 'disk_full'>;
  readonly evidence: string;
  readonly witnesses: number;
  /** A restart is no cure, since restarts are what is wrong. */
  readonly isCrashLoop?: true;
}

/** The reports, as far as they concern one pattern. */
export class Hearing {
  readonly pattern: Pattern;
  readonly #index: number;
  readonly #seen: Observation;
  readonly #usualWaitsMs = new Map<number, number>();

  constructor(seen: Observation, index: number) {
    this.pattern = PATTERNS[index] as Pattern;
    this.#index = index;
    this.#seen = seen;
  }

  repeatedMs(delays: Delays | undefined): number {
    return delays?.repeatedMs[this.#index] ?? 0;
  }

  /** The same by the pattern before, which asks for fewer. */
  nearlyRepeatedMs(delays: Delays | undefined): number {
    return delays?.repeatedMs[Math.max(0, this.#index - 1)] ?? 0;
  }

  get isOfRareDelays(): boolean {
    return this.pattern.times < this.pattern.withinSeconds / 2;
  }

  ongoingMs(delays: Delays | undefined): number {
    return delays?.ongoingMs[this.#index] ?? 0;
  }

  /** How long the witness waits for a typical broker, or for its own loop if that is longer. */
  usualMs(witness: number): number {
    const report = this.#seen.reports.get(witness);
    return Math.max(this.usualWaitMs(witness), this.repeatedMs(report?.loop));
  }

  /** The lower median, which a minority of slow brokers does not move. */
  usualWaitMs(witness: number): number {
    const known = this.#usualWaitsMs.get(witness);
    if (known !== undefined) return known;
    const { reports, brokers, active } = this.#seen;
    const { waits = {} } = reports.get(witness) ?? {};
    const peers = brokers.filter((id) => id !== witness && (id in waits || active.includes(id)));
    const sorted = peers.map((id) => this.repeatedMs(waits[id])).sort((a, b) => a - b);
    const usualMs = sorted.length < 2 ? 0 : (sorted[(sorted.length - 1) >> 1] as number);
    this.#usualWaitsMs.set(witness, usualMs);
    return usualMs;
  }

  /** How long the witness keeps waiting for the suspect, or 0 if that does not stand out. */
  accusedMs(witness: number, suspect: number, floorMs: number): number {
    const ms = this.ongoingMs(this.#seen.reports.get(witness)?.waits?.[suspect]);
    return ms >= floorMs && ms >= TIMES_THE_OTHERS * this.usualMs(witness) ? ms : 0;
  }
}

export function othersOf({ reports, onProbation }: Observation, id: number): [number, HealthReport][] {
  return [...reports].filter(([other]) => other !== id && !onProbation.has(other));
}

/** The upper median. Of two others, the slower one counts, since two slow brokers of three are the majority. */
export function typical(values: number[]): number {
  return values.sort((a, b) => a - b)[values.length >> 1] ?? 0;
}

export function named(ids: readonly number[]): string {
  const sorted = [...ids].sort((a, b) => a - b);
  if (sorted.length > 5) return `${sorted.length} brokers`;
  return sorted.length === 1 ? `Broker ${sorted[0]}` : `Brokers ${sorted.slice(0, -1).join(', ')} and ${sorted.at(-1)}`;
}

export function often({ times, withinSeconds }: Pattern): string {
  return `at least ${times} times in ${withinSeconds}s`;
}

export function about(ms: number): string {
  return ms < NOTABLE_MS ? `under ${NOTABLE_MS}ms` : `${ms}ms`;
}
