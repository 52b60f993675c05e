import type { Command } from 'commander';
import type { BrokerInfo } from '../../admin-api/contract.ts';
import { Session } from '../connect/session.ts';
import { followMoves } from '../moves/follow.ts';
import { show } from '../terminal/output.ts';
import { table } from '../terminal/style.ts';
import { number, printableData } from '../terminal/text.ts';
import { type CommonOptions, onCluster } from './define.ts';

interface RebalanceOptions extends CommonOptions {
  readonly wait: boolean;
  readonly stop?: boolean;
}

export function addRebalance(program: Command): void {
  const command = program
    .command('rebalance')
    .description('spread replicas and leaders evenly over brokers and zones')
    .option('--no-wait', 'do not follow the progress')
    .option('--stop', 'start no more moves');
  onCluster(command, ['rebalance', 'rebalance --stop']).action(rebalance);
}

async function rebalance(options: RebalanceOptions): Promise<void> {
  const session = await Session.open(options);
  const changed = await session.admin.changeLayout({ balance: !options.stop });
  if (options.stop) return show(options, changed, () => ['The balancing ends with the moves that are under way.']);
  if (!options.wait) return show(options, changed, () => ['The balancing has started.']);
  await followMoves(session);
  const [layout, brokers] = await session.read((admin) => Promise.all([admin.layout(), admin.brokers()]));
  show(options, layout, () => ['The balancing is done.', ...renderShares(printableData(brokers))]);
}

function renderShares(brokers: readonly BrokerInfo[]): string[] {
  const rows = brokers.map(({ id, zone, leaders, replicas }) => [
    String(id),
    zone ?? '-',
    number(leaders),
    number(replicas),
  ]);
  return table(['BROKER', 'ZONE', '>LEADS', '>REPLICAS'], rows);
}
