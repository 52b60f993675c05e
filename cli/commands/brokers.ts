import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { BrokerInfo } from '../../admin-api/contract.ts';
import { onProbationFor, termsOfReturn } from '../../admin-api/probation-text.ts';
import { Session } from '../connect/session.ts';
import { outputSize } from '../terminal/full-screen.ts';
import { remark, show } from '../terminal/output.ts';
import { tidemark } from '../terminal/suggest.ts';
import { brokersNamed, counted } from '../terminal/text.ts';
import { renderBrokers, withSurveys } from '../views/brokers.ts';
import { type CommonOptions, index, onCluster } from './define.ts';

const OPERATOR_WAIT_MS = 30_000;
const POLL_MS = 250;

export function addBrokers(program: Command): void {
  const brokers = program.command('brokers').description('list the brokers, keep leadership from one, or give it back');
  const listing = brokers
    .command('list', { isDefault: true })
    .description('show each broker, and why any is on probation');
  onCluster(listing, ['brokers']).action(list);
  const define = (verb: 'demote' | 'promote', description: string): void => {
    const command = brokers
      .command(verb)
      .description(description)
      .argument('<ids...>', 'the brokers', (text, earlier: number[] = []) => [...earlier, index(text)]);
    onCluster(command, [`brokers ${verb} 2`]).action((ids: number[], options: CommonOptions) =>
      setDemoted(ids, verb === 'demote', options),
    );
  };
  define('demote', 'move its leaderships away: it then leads only where no other replica is in sync');
  define('promote', 'end a demotion, and give its leaderships back');
}

async function list(options: CommonOptions): Promise<void> {
  const session = await Session.open(options);
  const [brokers, survey] = await session.read((admin) => Promise.all([admin.brokers(), admin.survey()]));
  show(options, { brokers: withSurveys(brokers, survey.brokers, session.place) }, (shown) =>
    renderBrokers(shown, outputSize().columns),
  );
}

async function setDemoted(ids: readonly number[], isDemoted: boolean, options: CommonOptions): Promise<void> {
  const session = await Session.open(options);
  const { admin, place, target } = session;
  const known = (await admin.brokers()).map(({ id }) => id);
  const stray = ids.find((id) => !known.includes(id));
  if (isDemoted && stray !== undefined)
    throw new Error(`There is no broker ${stray}. There are ${brokersNamed(known)}.`);
  const change = (demoted: readonly number[]): number[] =>
    [...new Set([...demoted, ...ids])].filter((id) => isDemoted || !ids.includes(id)).sort((a, b) => a - b);
  if (target.kubernetes === undefined && place.kind === 'kubernetes') {
    const command = tidemark(place, `brokers ${isDemoted ? 'demote' : 'promote'} ${ids.join(' ')}`);
    throw new Error(
      `The operator would undo that, and a broker's Pod may not edit the Cluster. With your own kubeconfig, run:\n  ${command}`,
    );
  }
  if (target.kubernetes === undefined) await admin.changeLayout({ demoted: change((await admin.layout()).demoted) });
  else {
    // The operator would undo a change that the Cluster does not have.
    await target.kubernetes.changeDemoted(change);
    remark('Changed spec.demotedBrokers of the Cluster.');
  }
  for (const deadlineMs = performance.now() + OPERATOR_WAIT_MS; performance.now() < deadlineMs; await sleep(POLL_MS)) {
    const brokers = (await session.read((each) => each.brokers())).filter(({ id }) => ids.includes(id));
    if (brokers.length === 0) throw new Error(`There is no broker ${stray}. There are ${brokersNamed(known)}.`);
    if (brokers.some(({ demoted }) => demoted !== isDemoted)) continue;
    return show(options, { brokers }, (shown) => shown.brokers.map(describe));
  }
  throw new Error(`The change has not taken effect after ${OPERATOR_WAIT_MS / 1000}s. Does the operator run?`);
}

function describe({ id, demoted, leaders, probation }: BrokerInfo): string {
  if (!demoted && probation !== undefined)
    return `Broker ${id} is not demoted, but ${onProbationFor(probation)}. ${termsOfReturn(probation)}`;
  if (!demoted) return `Broker ${id} may lead, and leads ${counted(leaders, 'partition')}.`;
  if (leaders === 0) return `Broker ${id} is demoted, and leads nothing.`;
  return `Broker ${id} is demoted. It still leads ${counted(leaders, 'partition')} that no other broker can take.`;
}
