import { REFUSING_ACCOUNTS } from '../../admin-api/contract/survey.ts';
import { bytes, counted, duration, listed, number, present } from '../terminal/text.ts';
import { type Facts, reportsOf } from './facts.ts';
import type { Finding, Remedy } from './finding.ts';
import { poolPatch } from './pools.ts';

type Load = NonNullable<ReturnType<typeof reportsOf>[number]['load']>;
type LimitMet = Load['limitsMet'][number];

/** One stall may be a start, or a hiccup of the machine. */
const MIN_STALLS = 3;
/** A shortage that no client has met for this long is over, and only a note. */
const ONGOING_SECONDS = 60;
const MEMORY_LIMIT = 'memory.max.bytes:';
const DESCRIPTOR_LIMIT = 'ulimit -n';
/** Clients leave idle connections behind as a matter of course. */
const ROUTINE_LIMIT = 'connections.max.idle.ms';

/** A probation for one of these has told of the broker's stalls. */
const STALLING_REASONS = new Set<string | undefined>(['slow_loop', 'slow_disk', 'flapping']);

const STALL_ADVICE: Readonly<Record<string, string>> = {
  'not running': 'It was kept from running. Look for a CPU limit, a crowded node, swapping or a disk that hangs.',
  'garbage collection': 'Its heap is nearly full. Give it more memory.',
};

/** What load has done to the brokers in the last minutes. A broker that is merely busy gives no finding. */
export function overload(facts: Facts): Finding[] {
  const reasons = new Map(facts.brokers.map(({ id, probation }) => [id, probation?.reason]));
  const ofBrokers = reportsOf(facts).flatMap(({ id, load }) =>
    load === undefined
      ? []
      : present(
          shortOfMemory(id, load, facts),
          shortOfDescriptors(id, load),
          !STALLING_REASONS.has(reasons.get(id)) && stalling(id, load),
          metadataChurn(load),
          otherLimits(id, load),
        ),
  );
  return [...ofBrokers, ...present(![...reasons.values()].includes('flapping') && dampedFailover(facts))];
}

function dampedFailover(facts: Facts): Finding | false {
  const addedSeconds = Math.max(0, ...reportsOf(facts).map(({ load }) => load?.addedTimeoutSeconds ?? 0));
  return (
    addedSeconds > 0 && {
      code: 'FailoverDamped',
      severity: 'note',
      cause: `Failovers have come in quick succession, so the next would wait up to ${duration(addedSeconds)} longer`,
      evidence: [
        'The session timeout returns to broker.session.timeout.ms by itself. A crash is still noticed at once.',
      ],
      remedies: [
        { advice: 'The controller\'s log says which brokers were fenced, in the lines "a broker changed state".' },
      ],
    }
  );
}

function isMemoryRefusal({ limit }: LimitMet): boolean {
  return REFUSING_ACCOUNTS.some((account) => limit === MEMORY_LIMIT + account);
}

function severityOf(met: readonly LimitMet[]): Finding['severity'] {
  return met.some(({ agoSeconds }) => agoSeconds < ONGOING_SECONDS) ? 'warning' : 'note';
}

function describeLimit({ limit, hits, agoSeconds }: LimitMet): string {
  return `Clients have met ${limit} ${counted(hits, 'time')} since the broker started, last ${duration(agoSeconds)} ago.`;
}

function shortOfMemory(id: number, { limitsMet, memory }: Load, facts: Facts): Finding | false {
  const met = limitsMet.filter(isMemoryRefusal);
  if (met.length === 0) return false;
  const largest = Object.entries(memory.usedBytes)
    .sort(([, a], [, b]) => b - a)
    .slice(0, 3)
    .map(([account, used]) => `${account} ${bytes(used)}`);
  return {
    code: 'MemoryShort',
    severity: severityOf(met),
    broker: id,
    cause: `Broker ${id} has refused clients for want of memory for ${listed(met.map(({ limit }) => limit.slice(MEMORY_LIMIT.length)))}`,
    evidence: [
      ...met.map(describeLimit),
      `Of a budget of ${bytes(memory.budgetBytes)}, most is held by: ${listed(largest)}.`,
    ],
    remedies: [{ advice: 'Look for a client that leaks what fills the account.' }, memoryRemedy(facts, id)],
  };
}

function memoryRemedy(facts: Facts, id: number): Remedy {
  if (facts.place.kind !== 'kubernetes')
    return { advice: 'Or give the broker more memory, and raise memory.max.bytes if it is set.' };
  return {
    advice: 'Or give the brokers more memory, which restarts them one by one:',
    command: poolPatch(facts, id, () => ({ resources: { limits: { memory: '<size>' } } })),
  };
}

function shortOfDescriptors(id: number, { limitsMet, descriptorBudget }: Load): Finding | false {
  const met = limitsMet.filter(({ limit }) => limit === DESCRIPTOR_LIMIT);
  return (
    met.length > 0 && {
      code: 'DescriptorsShort',
      severity: severityOf(met),
      broker: id,
      cause: `Broker ${id} has closed new connections for want of file descriptors`,
      evidence: [...met.map(describeLimit), `Connections and files may hold ${number(descriptorBudget)} together.`],
      remedies: [
        { advice: 'Look for a client that leaks connections. max.connections.per.ip keeps one from taking them all.' },
        { advice: 'Or raise the hard limit of "ulimit -n" for the broker, and restart it.' },
      ],
    }
  );
}

function stalling(id: number, { stalls }: Load): Finding | false {
  const [longest] = stalls.toSorted((a, b) => b.seconds - a.seconds);
  if (longest === undefined || stalls.length < MIN_STALLS) return false;
  const { seconds, agoSeconds, work, cause } = longest;
  return {
    code: 'BrokerStalling',
    severity: 'note',
    broker: id,
    cause: `Broker ${id} has stalled for half a second or more at least ${counted(stalls.length, 'time')} in five minutes`,
    evidence: [`The longest took ${duration(seconds)}, ${duration(agoSeconds)} ago. Work: ${work}. Cause: ${cause}.`],
    remedies: [
      { advice: STALL_ADVICE[cause] ?? 'Its log has the details, in the lines "a turn of the event loop took long".' },
    ],
  };
}

function metadataChurn({ throttledClient }: Load): Finding | undefined {
  return (
    throttledClient && {
      code: 'MetadataChurn',
      severity: 'note',
      cause: 'Clients have used up their budget for changing the metadata, and those that ask for most are throttled',
      evidence: [`The last was ${throttledClient.client}, ${duration(throttledClient.agoSeconds)} ago.`],
      remedies: [
        { advice: 'Look for a loop in that client, or let it put many changes in one request.' },
        { advice: 'If it is meant, raise controller.client.writes.per.second and controller.client.bytes.per.second.' },
      ],
    }
  );
}

function otherLimits(id: number, { limitsMet }: Load): Finding | false {
  const met = limitsMet.filter(
    (each) => !isMemoryRefusal(each) && ![DESCRIPTOR_LIMIT, ROUTINE_LIMIT].includes(each.limit),
  );
  return (
    met.length > 0 && {
      code: 'LimitMet',
      severity: 'note',
      broker: id,
      cause: `Clients of broker ${id} have lately met ${listed(met.map(({ limit }) => limit))}`,
      evidence: met.map(describeLimit),
      remedies: [
        { advice: 'The client\'s error, or the broker\'s log line "a client met a limit", tells which client it was.' },
      ],
    }
  );
}
