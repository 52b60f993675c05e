import type { Command } from 'commander';
import { sendUpdate } from '../../admin-api/update-topic.ts';
import { checkDeletable } from '../../broker/metadata/internal-topics.ts';
import { parseAssignment } from '../../broker/settings/properties.ts';
import { Session } from '../connect/session.ts';
import { collect } from '../terminal/arguments.ts';
import { confirm, show } from '../terminal/output.ts';
import { bytes, counted } from '../terminal/text.ts';
import { renderTopic, renderTopics, shapeOf } from '../views/topics.ts';
import { type CommonOptions, onCluster, positive } from './define.ts';
import { warnIfManaged } from './managed-topic.ts';

interface ShapeOptions extends CommonOptions {
  readonly partitions?: number;
  readonly replicas?: number;
  readonly set?: readonly string[];
  readonly unset?: readonly string[];
}

export function addTopics(program: Command): void {
  const topics = program.command('topics').description('list, describe, create, alter and delete topics');
  onCluster(topics.command('list').description('show every topic and its health'), ['topics list']).action(list);
  onCluster(topics.command('describe <topic>').description("show each replica's role, end offset and lag"), [
    'topics describe orders',
  ]).action(describe);
  onCluster(withShape(topics.command('create <topic>').description('create a topic')), [
    'topics create orders --partitions 6',
    'topics create prices --replicas 3 --set cleanup.policy=compact',
  ]).action(create);
  onCluster(
    withShape(topics.command('alter <topic>').description("change a topic's partitions, replicas or settings")).option(
      '--unset <key>',
      'reset a setting to its default (repeatable)',
      collect,
    ),
    ['topics alter orders --set retention.ms=86400000', 'topics alter orders --partitions 12'],
  ).action(alter);
  onCluster(
    topics.command('delete <topic>').description('delete a topic and its records').option('-y, --yes', 'do not ask'),
    ['topics delete orders'],
  ).action(remove);
}

function withShape(command: Command): Command {
  return command
    .option('--partitions <count>', 'how many partitions', positive)
    .option('--replicas <count>', 'how many copies of each', positive)
    .option('--set <key=value>', 'a topic setting (repeatable)', collect);
}

function settingsOf({ set = [] }: ShapeOptions): Record<string, string> {
  return Object.fromEntries(set.map((text) => parseAssignment(text, '--set')));
}

async function list(options: CommonOptions): Promise<void> {
  const session = await Session.open(options);
  show(options, { topics: await session.read((admin) => admin.topics()) }, renderTopics);
}

async function describe(name: string, options: CommonOptions): Promise<void> {
  const session = await Session.open(options);
  const topic = await session.topic(name);
  const partitionStates = await session.read((admin) => admin.partitions({ topic: name }));
  show(options, { ...topic, partitionStates }, renderTopic);
}

async function create(name: string, options: ShapeOptions): Promise<void> {
  const { partitions, replicas } = options;
  const config = settingsOf(options);
  const { admin } = await Session.open(options);
  const created = await admin.createTopic({ name, partitions, replicas, config });
  show(options, created, (topic) => [`Created topic ${topic.name}, with ${shapeOf(topic)}.`]);
}

async function alter(name: string, options: ShapeOptions): Promise<void> {
  const { partitions, replicas, set, unset } = options;
  if ((partitions ?? replicas ?? set ?? unset) === undefined) {
    throw new Error('Say what to change: --partitions, --replicas, --set or --unset.');
  }
  const session = await Session.open(options);
  const topic = await session.topic(name);
  const stray = unset?.find((key) => !Object.hasOwn(topic.config, key));
  if (stray !== undefined) throw new Error(`Topic ${name} does not set ${stray}.`);
  const config = set && settingsOf(options);
  await warnIfManaged(session, name, 'undoes what differs from it. To make this last', 'edit');
  const update = { partitions, replicas, config, unset: unset?.filter((key) => config?.[key] === undefined) };
  const changed = await sendUpdate(session.admin, topic, update);
  show(options, changed, (after) => [`Changed topic ${name}. It has ${shapeOf(after)}.`]);
}

async function remove(name: string, options: CommonOptions & { yes?: boolean }): Promise<void> {
  const refusal = checkDeletable(name);
  if (refusal !== undefined) throw new Error(refusal.message);
  const session = await Session.open(options);
  const { id } = await session.topic(name);
  const partitions = await session.read((admin) => admin.partitions({ topic: name }));
  const sizes = partitions.map(({ replicaStates }) => Math.max(...replicaStates.map((each) => each.sizeBytes ?? -1)));
  const size = sizes.includes(-1)
    ? 'all their records'
    : `${bytes(sizes.reduce((sum, each) => sum + each, 0))} of records`;
  await warnIfManaged(session, name, 'will create it again, empty. To be rid of it, first', 'delete');
  const stakes = `${session.place.title} will lose topic ${name} for good: ${counted(partitions.length, 'partition')} with ${size}.`;
  await confirm(options, [stakes], name);
  if ((await session.topic(name)).id !== id)
    throw new Error(`Topic ${name} was replaced meanwhile. Nothing was changed.`);
  await session.admin.deleteTopic(name);
  show(options, { deleted: name }, ({ deleted }) => [`Deleted topic ${deleted}.`]);
}
