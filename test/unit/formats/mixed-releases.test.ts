// Brokers of this release, in the simulator, beside a peer that does what one of another release might.
import { expect, test } from 'vitest';
import { LEADER_SIZES } from '../../../broker/controller-api/session-messages.ts';
import type { Host } from '../../../broker/host/host.ts';
import type { Link } from '../../../broker/host/network.ts';
import { positionOf } from '../../../broker/metadata/chain-position.ts';
import { EMPTY_IMAGE } from '../../../broker/metadata/image.ts';
import { PeerCalls } from '../../../broker/peer/calls.ts';
import { channelOver } from '../../../broker/peer/channel.ts';
import type { Purpose } from '../../../broker/peer/handshake.ts';
import { Peers, type PeerTarget } from '../../../broker/peer/peers.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { formAtFirstFormat } from '../../sim/formats/stored-formats.ts';
import { LOG_DIRECTORY } from '../../world/machine.ts';
import { resourcesOf } from '../../world/resources.ts';
import { SimulatedProcess } from '../../world/scheduler.ts';
import { World } from '../../world/world.ts';
import { contentsOf, quiet } from './contents.ts';

const NEWER = 'has format 3, but this release reads only up to 2';
const LATER = { brokerId: 1, incarnation: 'later', peerAddress: { host: 'later', port: 9091 } };
const LEASE = 'tidemark-controller';
const MISMATCH = 'the peer speaks protocol versions 2 to 3, and this release 1 to 1';

/** Broker 0 of this release, and the means to play broker 1. */
class Pair {
  readonly lines: string[] = [];
  readonly world: World;
  readonly process: SimulatedProcess;
  readonly host: Host;
  readonly peers: Peers;

  constructor(brokers: number) {
    const settings = { 'offsets.topic.num.partitions': '1', 'transaction.state.log.num.partitions': '1' };
    this.world = new World({ seed: 1, brokers, settings, print: (line) => this.lines.push(line) });
    this.process = new SimulatedProcess(this.world.scheduler, 'later');
    const network = this.world.network.of(this.process);
    this.host = {
      clock: this.process,
      random: this.world.dice,
      network,
      logger: quiet,
      ...resourcesOf(this.process),
    } as Host;
    this.peers = new Peers(this.host, LATER, ['the secret of the simulated cluster'], 3000);
  }

  get machine() {
    return this.world.machines[0];
  }

  async done<Value>(work: Promise<Value>): Promise<Value> {
    const settled: Value[] = [];
    this.world.watch(work.then((value) => settled.push(value)));
    await this.world.until('the work does not end', () => settled.length > 0);
    return settled[0];
  }

  untilLogged(text: string): Promise<number> {
    return this.world.until(`${text} is not logged`, () => this.lines.some((line) => line.includes(text)));
  }

  async holdLease(): Promise<void> {
    const lease = { holder: LATER, renewedAtMs: 0, transitions: 0, offered: false };
    await this.done(this.world.api.of(this.process).write('lease', LEASE, lease, undefined));
  }

  async dialController(purpose: string): Promise<Link> {
    await this.untilLogged('took the Lease');
    const lease = await this.done(this.world.api.of(this.process).read('lease', LEASE));
    const holder = lease?.body.holder as PeerTarget;
    return this.done(
      new Promise((onOpen, onFailed) => this.peers.dial(holder, purpose as Purpose, { onOpen, onFailed })),
    );
  }

  async openSession(newestFormat: number, beforeHello = async () => {}) {
    const channel = channelOver<{ type: string }, object>(
      await this.dialController('session'),
      resourcesOf(this.process).scheduler,
    );
    const heard: { type: string }[] = [];
    channel.attach({ onMessage: (message) => heard.push(message), onClose() {} });
    const registration = { zone: null, peerAddress: LATER.peerAddress, listeners: {}, cleanEpoch: null, newestFormat };
    await beforeHello();
    channel.send({ type: 'hello', registration, clusterId: null, position: positionOf(EMPTY_IMAGE), later: true });
    const until = async (type: string) => {
      await this.world.until(`no ${type} comes`, () => heard.some((message) => message.type === type));
      return heard.find((message) => message.type === type);
    };
    return { channel, until };
  }
}

async function running(): Promise<Pair> {
  const pair = new Pair(1);
  await pair.world.startAll();
  return pair;
}

/** Gives the frames that come back. */
function introduce(link: Link, oldest: number): string[] {
  const frames: string[] = [];
  link.attach({ onFrame: (frame) => frames.push(frame.toString()), onClose() {} });
  link.send([Buffer.from(JSON.stringify({ protocols: { oldest, newest: 3 }, ...LATER, nonce: 'n' }))]);
  return frames;
}

test('a peer with no protocol in common is refused, and is told what this release speaks', async () => {
  const pair = await running();
  const frames = introduce(await pair.done(pair.host.network.dial({ host: pair.machine.name, port: 9091 }, 1000)), 2);
  await pair.untilLogged(MISMATCH);
  await pair.world.run(1000);
  expect(frames.map((frame) => JSON.parse(frame).protocols)).toEqual([{ oldest: 1, newest: 1 }]);
});

test.each([
  [1, 'proves the secret', 2],
  [2, 'says why it cannot go on', 1],
])('to a peer of protocols %i to 3, a dialer %s', async (oldest, _, frameCount) => {
  const pair = new Pair(1);
  const links: string[][] = [];
  await pair.done(pair.host.network.listen(LATER.peerAddress, (link) => links.push(introduce(link, oldest))));
  await pair.holdLease();
  pair.machine.start();
  await pair.world.run(1000);
  expect([links[0].length, pair.lines.join().includes(MISMATCH)]).toEqual([frameCount, oldest === 2]);
});

test('an unknown call is answered, and a link for an unknown purpose is closed', async () => {
  const pair = await running();
  const calls = new PeerCalls(pair.process, resourcesOf(pair.process).scheduler);
  calls.open(pair.peers, LATER);
  const callee = [...pair.world.image.brokers.values()][0];
  const results = Promise.all([{ name: 'later' }, LEADER_SIZES].map((call) => calls.ask(callee, call, null, 1000)));
  expect(await pair.done(results)).toEqual([
    { answered: false, reason: 'its release does not know the call later' },
    { answered: true, answer: [] },
  ]);
  const link = await pair.dialController('later');
  await pair.done(new Promise((onClose) => link.attach({ onFrame() {}, onClose })));
  await pair.untilLogged('a purpose that this release does not know');
});

test('the controller records the formats of both releases, and outlives unknown messages and requests', async () => {
  const pair = await running();
  const { channel, until } = await pair.openSession(3);
  await pair.world.until('it is not registered', () => pair.world.image.brokers.has(1));
  expect([...pair.world.image.brokers.values()].map(({ newestFormat }) => newestFormat)).toEqual([2, 3]);
  channel.send({ type: 'later' });
  channel.send({ type: 'request', id: 1, name: 'later', items: [null], validateOnly: false });
  expect(await until('response')).toMatchObject({ outcomes: [{ errorCode: ErrorCode.UNSUPPORTED_VERSION }] });
});

test('a broker that does not read the format is refused, and is told why', async () => {
  const pair = await running();
  expect(await (await pair.openSession(1)).until('refused')).toMatchObject({
    reason: 'the cluster has format 2, but its release reads only up to 1. Run the later release',
  });
  expect(pair.world.image.brokers.has(1)).toBe(false);
});

test('a broker that was welcomed before an upgrade that it cannot read is not registered after it', async () => {
  const pair = new Pair(1);
  const { world } = pair;
  formAtFirstFormat(world);
  await world.startAll();
  // The upgrade's commit is in flight while the broker says hello.
  const { channel, until } = await pair.openSession(1, async () => {
    world.api.mode = 'frozen';
    pair.machine.ask('upgradeFormat', 2);
    await world.run(20);
  });
  await until('welcome');
  world.api.mode = 'up';
  await until('commit');
  channel.send({ type: 'beat', version: -1, wantsShutdown: false });
  await world.run(1000);
  expect([world.image.format, world.image.brokers.has(1)]).toEqual([2, false]);
});

test.each(['snapshot', 'commit'])('a broker that is sent a later %s serves nothing, and says why', async (type) => {
  const pair = new Pair(1);
  const onSession = (link: Link) => {
    const channel = channelOver(link, resourcesOf(pair.process).scheduler);
    channel.attach({ onMessage() {}, onClose() {} });
    for (const message of [{ type: 'later' }, { type, text: '{"format":3}' }, { type: 'welcome' }])
      channel.send(message);
  };
  await pair.done(pair.peers.listen(LATER.peerAddress, onSession));
  await pair.holdLease();
  pair.machine.start();
  await pair.untilLogged(`the controller's metadata ${NEWER}`);
  await pair.world.run(500);
  expect(pair.machine.broker?.readiness()).toEqual({ ready: false, reason: expect.stringContaining(NEWER) });
  expect(Object.keys(contentsOf(pair.machine.disk, LOG_DIRECTORY))).toEqual([`${LOG_DIRECTORY}/.boot`]);
});

test('a controller does not rebuild the metadata over a later copy', async () => {
  const pair = new Pair(2);
  pair.machine.start();
  const { channel, until } = await pair.openSession(3);
  await until('sendReport');
  channel.send({ type: 'report', snapshot: '{"format":3}', logEpochs: [] });
  await until('resigned');
  await pair.untilLogged(NEWER);
  await pair.world.run(30_000);
  expect(pair.world.api.writes.state).toBe(0);
});

test.each([
  ['groups', '0063', '0000', 'the unknown type 99, but this release reads only 1, 2, 3, 5, 6, 7, 8, 16'],
  ['groups', '0002000167', '0005', 'the unknown version 5, but this release reads only up to 4'],
  ['transactions', '0001', '0000', 'the unknown type 1, but this release reads only 0'],
  ['transactions', '0000000167', '0002', 'the unknown version 2, but this release reads only up to 1'],
] as const)('the coordinator of %s does not serve past a record with key %s', async (kind, key, value, complaint) => {
  const pair = await running();
  const { world, machine } = pair;
  const topic = kind === 'groups' ? '__consumer_offsets' : '__transaction_state';
  await pair.done(machine.broker[kind].ensureTopic());
  const coordinator = () => (kind === 'groups' ? machine.broker.groups : machine.broker.transactionCoordinator.current);
  await world.until('it does not serve', () => coordinator()?.servingTables().size === 1);
  const records = [{ key: Buffer.from(key, 'hex'), value: Buffer.from(value, 'hex') }];
  machine.broker.partitions.find(world.image.topicIdsByName.get(topic), 0).append(buildBatch({ records }), 'all');
  const segment = () => machine.disk.readFile(`${LOG_DIRECTORY}/${topic}-0/00000000000000000000.log`)?.toString('hex');
  const before = segment();
  machine.crash();
  machine.start();
  await pair.untilLogged(`{"topic":"${topic}","partition":0,"cause":"a record has ${complaint}"}`);
  await world.run(20_000);
  expect([coordinator().servingTables().size, segment()]).toEqual([0, before]);
  expect(before).toContain(key);
});
