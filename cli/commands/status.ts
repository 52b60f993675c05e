import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { TopicInfo, TopicSummary } from '../../admin-api/contract.ts';
import { Session } from '../connect/session.ts';
import { diagnose, isHealthy } from '../doctor/diagnose.ts';
import { type Facts, gatherFacts, hasSameMetadata } from '../doctor/facts.ts';
import { FullScreen, outputSize, type Size } from '../terminal/full-screen.ts';
import { show } from '../terminal/output.ts';
import { whenAskedToStop } from '../terminal/signals.ts';
import { bad, dim } from '../terminal/style.ts';
import { counted, present, printableData, printableJson, printableLines } from '../terminal/text.ts';
import { wrapped } from '../terminal/wrap.ts';
import { withSurveys } from '../views/brokers.ts';
import { renderStatus, type Status } from '../views/status.ts';
import { type CommonOptions, onCluster } from './define.ts';

const WATCH_EVERY_MS = 1000;
const MAX_MAPPED_TOPICS = 20;

export function addStatus(program: Command): void {
  const command = program
    .command('status')
    .description('show the brokers, their leaders and a map of the replicas')
    .option('-w, --watch', 'keep it up to date, until you press q');
  onCluster(command, ['status', 'status --watch --cluster events -n shop']).action(
    async (options: CommonOptions & { watch?: boolean }) => {
      const session = await Session.open(options);
      if (!options.watch) {
        return show(options, await statusOf(session), (status) => renderStatus(status, session.place, outputSize()));
      }
      const isOnScreen = options.output === 'text' && FullScreen.isPossible;
      await Promise.race([whenAskedToStop(), isOnScreen ? watchOnScreen(session) : watchInLines(session, options)]);
    },
  );
}

/** What a watch has last fetched. */
interface Seen {
  facts?: Facts;
  topics?: (TopicInfo | undefined)[];
}

async function statusOf(session: Session, seen: Seen = {}): Promise<Status> {
  const facts = await gatherFacts(session, seen.facts);
  const findings = diagnose(facts);
  const urgency = ({ name, health }: TopicSummary): number =>
    health.offline > 0 ? 3 : health.underReplicated + health.reassigning > 0 ? 2 : name.startsWith('__') ? 0 : 1;
  const mapped = facts.topics.toSorted((a, b) => urgency(b) - urgency(a)).slice(0, MAX_MAPPED_TOPICS);
  const known = seen.facts && hasSameMetadata(facts.cluster, seen.facts.cluster) ? seen.topics : undefined;
  const topics = known ?? (await session.read((admin) => Promise.all(mapped.map(({ name }) => admin.topic(name)))));
  Object.assign(seen, { facts, topics });
  return {
    healthy: isHealthy(findings),
    cluster: facts.cluster,
    brokers: withSurveys(facts.brokers, facts.survey, facts.place),
    topics: topics.filter((topic) => topic !== undefined),
    listeners: facts.kubernetes?.listeners,
    findings,
  };
}

type Reading = Status | { readonly healthy: false; readonly error: { readonly message: string } };

/** It outlasts any fault, since that is when one watches. */
async function watch(session: Session, onReading: (reading: Reading) => void): Promise<never> {
  const seen: Seen = {};
  for (; ; await sleep(WATCH_EVERY_MS)) {
    const reading = await session
      .connect()
      .then(() => statusOf(session, seen))
      .catch(({ message }: Error): Reading => ({ healthy: false, error: { message } }));
    onReading(reading);
  }
}

function watchInLines(session: Session, { output }: CommonOptions): Promise<never> {
  let last = '';
  return watch(session, (reading) => {
    if (output === 'json') return void process.stdout.write(`${printableJson(reading)}\n`);
    const frame = linesOf(reading, session, outputSize()).join('\n');
    if (frame !== last) process.stdout.write(`${new Date().toISOString()}\n${frame}\n\n`);
    last = frame;
  });
}

async function watchOnScreen(session: Session): Promise<void> {
  let last: { readonly reading: Reading; readonly at: Date } | undefined;
  const screen = new FullScreen(({ columns, rows }) => {
    const room = Math.max(1, rows - 2);
    const lines = last ? linesOf(last.reading, session, { columns, rows: room }) : ['Asking the brokers…'];
    const footer = present(
      last?.at.toLocaleTimeString('en-GB'),
      process.stdin.isTTY ? 'q quits.' : 'Ctrl-C quits.',
      lines.length > room && `No room for ${counted(lines.length - room, 'more line')}.`,
    );
    return [...lines.slice(0, room), '', dim(footer.join('  '))];
  });
  const watching = watch(session, (reading) => {
    last = { reading, at: new Date() };
    screen.draw();
  });
  await Promise.race([watching, screen.quit]).finally(() => screen.close());
}

function linesOf(reading: Reading, { place }: Session, size: Size): string[] {
  if (!('error' in reading)) return renderStatus(printableData(reading), place, size);
  const lines = printableLines(reading.error.message).split('\n');
  return lines.flatMap((line) => wrapped(line, size.columns)).map(bad);
}
