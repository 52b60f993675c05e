import type { BrokerReport, SetAsideOnVolume, Survey, SurveyedBroker } from '../../../admin-api/contract.ts';
import type { WithSession } from '../../controller-api/context.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import type { WithLimits } from '../../limits/part.ts';
import type { PeerCall } from '../../peer/calls.ts';
import type { WithCalls } from '../../peer/part.ts';
import type { WithLogs } from '../../replication/logs-part.ts';
import type { WithReplicas } from '../../replication/part.ts';
import { ALL_BROKERS, topicDefaultsOf } from '../../settings/broker-config.ts';
import { askBrokers, type PartitionCallServer, REPORT_TIMEOUT_MS } from '../ask-brokers.ts';
import type { WithCounters } from '../counters-part.ts';
import type { WithOperatorContact } from '../operator-contact.ts';
import { MAX_RANGES, type ReplicaSummary, ReplicaSurvey } from '../replica-survey.ts';
import type { RouteContext } from '../route.ts';
import type { SetAsideInventory } from '../set-aside/inventory.ts';
import type { VolumeSpace, WithVolumeGauge } from '../volume.ts';
import { loadReport } from './load-report.ts';

/** The asker adds the incarnation, since a call reaches only the run that it names. */
type OwnReport = Omit<BrokerReport, 'incarnation'>;

const REPORT: PeerCall<null, OwnReport> = { name: 'report' };
const VOLUME_TIMEOUT_MS = REPORT_TIMEOUT_MS / 2;

export interface ReportContext
  extends RouteContext,
    PartitionCallServer,
    WithCounters,
    WithLimits,
    WithLogs,
    WithOperatorContact,
    WithReplicas,
    WithSession,
    WithVolumeGauge {
  readonly clockSkewMs: number | undefined;
  readonly volumeFormat: number;
  readonly isRotating?: boolean;
}

export function serveReports(broker: ReportContext, inventory: SetAsideInventory): void {
  const replicas = new ReplicaSurvey(broker);
  broker.calls.serve(REPORT, async () => {
    const [space, setAside, summary] = await Promise.all([
      broker.volumeGauge.read(VOLUME_TIMEOUT_MS),
      inventory.read(VOLUME_TIMEOUT_MS),
      replicas.read(VOLUME_TIMEOUT_MS),
    ]);
    return {
      ...reportOf(broker, space, summary),
      setAside: setAside && summariseSetAside(setAside),
      isCountingSetAside: inventory.isBehind,
    };
  });
}

export async function survey(broker: BasicContext & WithCalls): Promise<Survey> {
  const known = [...broker.image.brokers.values()].sort((a, b) => a.id - b.id);
  const questions = known.map(({ id }) => [id, null] as const);
  const results = await askBrokers(broker, REPORT, questions);
  const brokers = known.map(({ id, incarnation }): SurveyedBroker => {
    const result = results.get(id) ?? { answered: false, reason: 'it was not asked' };
    return result.answered ? { id, answered: true, incarnation, ...result.answer } : { id, ...result };
  });
  return { brokers };
}

function reportOf(broker: ReportContext, space: VolumeSpace | undefined, { lag, damage }: ReplicaSummary): OwnReport {
  const { sizeBytes = null, freeBytes = null } = space ?? {};
  const { silenceMs, leaseAgeMs, storeFailure = null, storeRefusal, timeoutMs } = broker.session;
  const hearsController = silenceMs < timeoutMs;
  return {
    ...broker.readiness(),
    controller: broker.isController,
    disk: { full: !broker.logs.hasSpace, freeBytes, sizeBytes, reservedBytes: broker.config['log.reserved.bytes'] },
    control: {
      hearsController,
      leaseAgeSeconds: leaseAgeMs === undefined ? null : leaseAgeMs / 1000,
      storeFailure,
      storeRefusal,
    },
    clockSkewSeconds: broker.clockSkewMs === undefined ? undefined : broker.clockSkewMs / 1000,
    isrShrinks: broker.controllerCounts.isrShrinks,
    isrExpands: broker.controllerCounts.isrExpands,
    ...lag,
    damage: { ...damage, repairedRanges: broker.logs.repairedRanges },
    load: loadReport(broker),
    operatorSilentSeconds: broker.operatorContact.silentSeconds,
    volumeFormat: broker.volumeFormat,
    holdsNextSecret: broker.isRotating ?? false,
    topicDefaults: broker.registered ? ownTopicDefaults(broker) : undefined,
  };
}

function ownTopicDefaults({ config, image }: BasicContext): Record<string, string> {
  const clusterWide = topicDefaultsOf(image.brokerConfigs.get(ALL_BROKERS) ?? {});
  return Object.fromEntries(Object.entries(topicDefaultsOf(config.explicit)).filter(([key]) => !(key in clusterWide)));
}

function summariseSetAside({ totals, files }: SetAsideOnVolume): BrokerReport['setAside'] {
  return { totals, lost: files.flatMap(({ lost }) => lost ?? []).slice(0, MAX_RANGES) };
}
