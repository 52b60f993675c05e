import { type BrokerInfo, membersOf, type ReplicaLag } from '../../admin-api/contract.ts';
import { beganAt, onProbationFor, termsOfReturn } from '../../admin-api/probation-text.ts';
import { tidemark } from '../terminal/suggest.ts';
import { brokersNamed, bytes, counted, duration, listed, partitionNamed, present } from '../terminal/text.ts';
import { type Facts, reportsOf } from './facts.ts';
import type { Finding, Remedy } from './finding.ts';
import { rebuilding, shedding } from './healing.ts';
import { isAwayOnProbation } from './probation.ts';
import { logsRemedy, spaceRemedies, startRemedy } from './remedies.ts';

/** A follower that is still in sync is worth naming once writes with acks=all have waited this long for it. */
const SLOW_SECONDS = 5;

export function downBrokers(facts: Facts): Finding[] {
  const drained = facts.layout?.leaving.filter((each) => each.drained).map(({ id }) => id) ?? [];
  const expected = (facts.layout && membersOf(facts.layout)) ?? [];
  const missing = expected.filter((id) => !facts.brokers.some((broker) => broker.id === id));
  return [
    ...facts.brokers.filter(({ id }) => !drained.includes(id)).flatMap((broker) => downBroker(facts, broker)),
    ...missing.map((id) => brokerDown(facts, id, 'has not joined the cluster', [])),
  ];
}

function downBroker(facts: Facts, broker: BrokerInfo): Finding[] {
  const { id, state, replicas, leaders, probation } = broker;
  const said = facts.survey.find((each) => each.id === id);
  const silence = said?.answered === false && `It does not answer broker ${facts.cluster.servedBy.id}: ${said.reason}.`;
  if ((state === 'active' && !silence) || isAwayOnProbation(broker)) return [];
  const healing = rebuilding(facts, broker);
  const evidence = present(
    silence,
    state === 'fenced' &&
      replicas > 0 &&
      `The controller has fenced it, so it serves none of its ${counted(replicas, 'replica')}.`,
    state === 'active' && `It is not fenced, so it still counts as the leader of ${counted(leaders, 'partition')}.`,
    ...healing.evidence,
    probation && `It is also ${onProbationFor(probation)}. ${probation.evidence}`,
  );
  const runs = said?.answered || facts.probes.some(({ cluster }) => cluster?.servedBy.id === id);
  const how =
    state === 'shuttingDown' ? 'is stopping' : runs ? 'runs, but is out of touch with the cluster' : 'is down';
  const finding = brokerDown(facts, id, how, evidence);
  const advice = 'If it is starting, wait. Otherwise check the network between its peer port and the other brokers.';
  const remedies = runs
    ? present(state !== 'shuttingDown' && { advice }, logsRemedy(facts.place, id))
    : finding.remedies;
  return [
    { ...finding, remedies: [...remedies, ...healing.remedies], severity: state === 'active' ? 'error' : 'warning' },
  ];
}

function brokerDown({ place, probes, kubernetes }: Facts, id: number, how: string, evidence: string[]): Finding {
  const reason = probes.find(({ cluster }) => cluster?.servedBy.id === id)?.cluster?.servedBy.reason;
  const pod = kubernetes?.pods[id];
  return {
    code: 'BrokerDown',
    severity: 'warning',
    broker: id,
    cause: `Broker ${id} ${how}`,
    evidence: present(pod && `Kubernetes says: ${pod}.`, reason && `It says of itself: ${reason}.`, ...evidence),
    remedies: present(startRemedy(place, id), place.kind === 'kubernetes' && logsRemedy(place, id)),
  };
}

export function fullDisks(facts: Facts): Finding[] {
  return reportsOf(facts)
    .filter(({ disk }) => disk.full)
    .map(({ id, disk }) => {
      const broker = facts.brokers.find((each) => each.id === id);
      const { leaders = 0, outOfSync = 0, probation } = broker ?? {};
      const healing = shedding(facts, broker);
      const relief = tidemark(facts.place, `brokers demote ${id}`);
      return {
        code: 'DiskFull',
        severity: leaders > 0 ? 'error' : 'warning',
        broker: id,
        cause: `The disk of broker ${id} is full`,
        evidence: present(
          `${bytes(disk.freeBytes)} of ${bytes(disk.sizeBytes)} are free, and log.reserved.bytes keeps back ${bytes(disk.reservedBytes)}.`,
          leaders > 0 &&
            `It refuses writes to the ${counted(leaders, 'partition')} that it leads, with KAFKA_STORAGE_ERROR.`,
          outOfSync > 0 && `It has stopped copying, and is out of sync on ${counted(outOfSync, 'partition')}.`,
          probation &&
            `It has been on probation since ${beganAt(probation)}, so it leads only what no other broker can take. ${termsOfReturn(probation)}`,
          ...healing.evidence,
        ),
        remedies: present(
          ...spaceRemedies(facts, id, disk),
          ...healing.remedies,
          leaders > 0 && !probation && { advice: 'Meanwhile, let other brokers take the writes:', command: relief },
        ),
      };
    });
}

export function failedStorage({ brokers, unhealthy, place }: Facts): Finding[] {
  return brokers.flatMap(({ id }): Finding[] => {
    const failed = unhealthy.filter(({ offline }) => offline.includes(id)).map(partitionNamed);
    if (failed.length === 0) return [];
    return [
      {
        code: 'StorageFailed',
        severity: 'warning',
        broker: id,
        cause: `The storage of broker ${id} has failed for ${counted(failed.length, 'replica')}`,
        evidence: [
          `An I/O error, or damage that cannot be repaired in place, took ${listed(failed)} offline there. It keeps trying to reopen them.`,
        ],
        remedies: [logsRemedy(place, id), { advice: 'If the volume is broken, start the broker with an empty one.' }],
      },
    ];
  });
}

export function laggingFollowers(facts: Facts): Finding[] {
  const { brokers, unhealthy, place, moves } = facts;
  const reports = reportsOf(facts);
  return brokers.flatMap(({ id }): Finding[] => {
    // A follower cannot be blamed for what a silent leader does not send it.
    const behind = unhealthy.filter(
      ({ leader, replicas, isr, adding }) =>
        reports.some((report) => report.id === leader) &&
        replicas.includes(id) &&
        !isr.includes(id) &&
        !adding.includes(id),
    );
    const joining = new Set(moves?.reassignments.filter(({ adding }) => adding.includes(id)).map(partitionNamed));
    const lags = reports
      .flatMap(({ id: leader, lagging }) => lagging.map((lag) => ({ ...lag, leader })))
      .filter((lag) => lag.follower === id && !joining.has(partitionNamed(lag)))
      .sort((a, b) => b.seconds - a.seconds);
    if (behind.length === 0 && (lags[0]?.seconds ?? 0) < SLOW_SECONDS) return [];
    const rate = moves?.throttleBytesPerSecond ?? null;
    const leaders = [...new Set([...behind, ...lags].flatMap(({ leader }) => leader ?? []))].sort((a, b) => a - b);
    return [
      {
        code: 'FollowerLagging',
        severity: 'warning',
        broker: id,
        cause: `Broker ${id} lags behind its leaders`,
        evidence: present(
          behind.length > 0
            ? `It is up, but out of sync on ${listed(behind.map(partitionNamed))}.`
            : 'It is still in sync, so writes with acks=all wait for it.',
          ...lags.slice(0, 3).map(describeLag),
          rate !== null && `A replication throttle of ${bytes(rate)}/s is in force.`,
        ),
        remedies: present<Remedy>(
          rate !== null && { advice: 'Lift the throttle:', command: tidemark(place, 'reassign --lift-throttle') },
          {
            advice: 'After a restart it only needs time. See whether the lag shrinks:',
            command: tidemark(place, 'status --watch'),
          },
          {
            advice: `If not, check its disk, its CPU and its link to ${brokersNamed(leaders)}, and relieve it of leading:`,
            command: tidemark(place, `brokers demote ${id}`),
          },
        ),
      },
    ];
  });
}

function describeLag(lag: ReplicaLag & { leader: number }): string {
  if (lag.isLowerBound) {
    return `On ${partitionNamed(lag)} it has not fetched from broker ${lag.leader}, which has led for ${duration(lag.seconds)}.`;
  }
  const amount = `${counted(lag.records, 'record')} (${bytes(lag.bytes)}, ${duration(lag.seconds)})`;
  return `On ${partitionNamed(lag)} it is ${amount} behind broker ${lag.leader}.`;
}
