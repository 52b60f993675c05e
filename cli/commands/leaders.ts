import { type Command, Option } from 'commander';
import type { ApiError, PartitionDetail, PartitionInfo, PartitionResult } from '../../admin-api/contract.ts';
import { standingFor } from '../../broker/metadata/standing.ts';
import { Session } from '../connect/session.ts';
import { describeWait } from '../doctor/partition-faults.ts';
import { confirm, remark } from '../terminal/output.ts';
import { brokersNamed, counted, number, partitionNamed } from '../terminal/text.ts';
import { chosen } from './chosen-partitions.ts';
import { type CommonOptions, index, onCluster } from './define.ts';
import { showResults } from './partition-results.ts';

interface ElectOptions extends CommonOptions {
  readonly partition?: number;
  readonly broker?: number;
  readonly unclean?: boolean;
  readonly yes?: boolean;
}

export function addLeaders(program: Command): void {
  const elect = program
    .command('leaders')
    .description('elect leaders')
    .command('elect [topic]')
    .description('give each partition to its preferred replica, or to another')
    .option('-p, --partition <number>', 'only this partition of the topic', index)
    .option('--broker <id>', 'make this broker the preferred replica first', index)
    .addOption(
      new Option('--unclean', 'give offline partitions a leader, even if that loses writes').conflicts('broker'),
    )
    .option('-y, --yes', 'do not ask');
  onCluster(elect, [
    'leaders elect',
    'leaders elect orders --partition 0 --broker 2',
    'leaders elect orders --partition 0 --unclean',
  ]).action(async (topic: string | undefined, options: ElectOptions) => {
    if (topic === undefined && (options.partition ?? options.broker ?? options.unclean) !== undefined) {
      throw new Error('--partition, --broker and --unclean need a topic.');
    }
    const outcomes = await electLeaders(await Session.open(options), topic, options);
    const results = outcomes.filter(({ error }) => error?.code !== 'ELECTION_NOT_NEEDED');
    showResults(options, results, {
      nothing: 'No leader needs to change.',
      done: (count) => `Elected ${counted(count, 'leader')}`,
    });
  });
}

async function electLeaders(
  session: Session,
  topic: string | undefined,
  options: ElectOptions,
): Promise<PartitionResult[]> {
  if (topic === undefined) return session.admin.electLeaders({ kind: 'preferred' });
  const { partitionStates, leaderZones } = await session.topic(topic);
  const states = chosen(topic, partitionStates, options.partition);
  if (options.unclean) return electUnclean(session, topic, options);
  if (options.broker === undefined) return electPreferred(session, topic, states);
  if (leaderZones.length > 0) remark(`Topic ${topic} has leader zones, which take back a leader that is outside them.`);
  return electBroker(session, topic, states, options.broker);
}

function electPreferred(
  { admin }: Session,
  topic: string,
  states: readonly { partition: number }[],
): Promise<PartitionResult[]> {
  return admin.electLeaders({ kind: 'preferred', partitions: states.map(({ partition }) => ({ topic, partition })) });
}

/** Only reorders replicas, so nothing is copied, and the choice outlasts a restart. */
async function electBroker(
  session: Session,
  topic: string,
  states: PartitionInfo[],
  broker: number,
): Promise<PartitionResult[]> {
  const { admin } = session;
  const held = states.filter(({ replicas }) => replicas.includes(broker));
  if (held.length === 0)
    throw new Error(`Broker ${broker} has no replica there. Give it one with "tidemark reassign".`);
  const status = (await admin.brokers()).find(({ id }) => id === broker);
  const standing = status && standingFor(status);
  if (standing?.yieldsLeadership) {
    throw new Error(`Broker ${broker} is ${standing.reason}.${status?.demoted ? ' Promote it first.' : ''}`);
  }
  const verdicts = held.map((state) => ({ state, error: whyNotLeader(state, broker) }));
  const refused = verdicts.flatMap(({ state: { partition }, error }) => (error ? [{ topic, partition, error }] : []));
  const reassignments = verdicts.flatMap(({ state: { partition, replicas }, error }) =>
    error ? [] : [{ topic, partition, replicas: [broker, ...replicas.filter((id) => id !== broker)] }],
  );
  if (reassignments.length === 0) return refused;
  const reordered = await admin.reassign({ reassignments });
  const elected = await electPreferred(
    session,
    topic,
    reordered.filter(({ error }) => error === undefined),
  );
  // The controller may have moved the leadership with the reordering itself.
  const changed = elected.map(({ error, ...name }) =>
    error?.code === 'ELECTION_NOT_NEEDED' &&
    states.some((each) => each.partition === name.partition && each.leader !== broker)
      ? name
      : { ...name, error },
  );
  return [...changed, ...reordered.filter(({ error }) => error !== undefined), ...refused];
}

function whyNotLeader({ isr, adding, removing }: PartitionInfo, broker: number): ApiError | undefined {
  // A new order of replicas would replace the target of the move.
  if (adding.length + removing.length > 0) return { code: 'REASSIGNMENT_IN_PROGRESS', message: 'It is being moved.' };
  if (isr.includes(broker)) return undefined;
  return { code: 'PREFERRED_LEADER_NOT_AVAILABLE', message: `Broker ${broker} is not in sync.` };
}

async function electUnclean(session: Session, topic: string, options: ElectOptions): Promise<PartitionResult[]> {
  const states = await session.read((admin) => admin.partitions({ topic }));
  const offline = chosen(topic, states, options.partition).filter(({ leader }) => leader === null);
  if (offline.length === 0) return [];
  const stakes = [
    ...offline.flatMap(describeLoss),
    'An unclean election cannot be undone, and consumers may see the same offsets again with other records.',
  ];
  await confirm(options, stakes, 'lose writes');
  const partitions = offline.map(({ partition }) => ({ topic, partition }));
  return session.admin.electLeaders({ kind: 'unclean', partitions });
}

function describeLoss(partition: PartitionDetail): string[] {
  const [best] = partition.replicaStates
    .filter(({ endOffset }) => endOffset !== null)
    .sort((a, b) => (b.lastEpoch ?? 0) - (a.lastEpoch ?? 0) || (b.endOffset ?? 0) - (a.endOffset ?? 0));
  const absent = partition.replicaStates.filter(({ endOffset }) => endOffset === null).map(({ broker }) => broker);
  const wait = `${partitionNamed(partition)} ${describeWait(partition)}.`;
  if (best === undefined) return [wait, '  No replica is up, so none can be elected.'];
  return [
    wait,
    `  Broker ${best.broker} would lead instead. Its log ends at offset ${number(best.endOffset)}.`,
    `  Whatever it lacks is lost, even if acknowledged${absent.length > 0 ? `, and is deleted from ${brokersNamed(absent)} on return` : ''}.`,
  ];
}
