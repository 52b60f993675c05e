import { type Command, Option } from 'commander';
import { type AdminClient, AdminError } from '../../admin-api/client.ts';
import { type ApiError, SetAsideKind, type SetAsideOnBroker } from '../../admin-api/contract.ts';
import { Session } from '../connect/session.ts';
import { confirm, show } from '../terminal/output.ts';
import { bad, wary } from '../terminal/style.ts';
import { brokersNamed, bytes, counted, listed, present } from '../terminal/text.ts';
import { type BrokerFile, renderFiles } from '../views/set-aside.ts';
import { type CommonOptions, index, onCluster } from './define.ts';

interface ChoiceOptions extends CommonOptions {
  readonly broker?: number;
  readonly kind?: SetAsideKind;
}

interface Chosen {
  readonly files: readonly BrokerFile[];
  /** How many more there are than the brokers list at a time. */
  readonly unlisted: number;
  readonly unanswered: readonly { readonly broker: number; readonly reason: string }[];
}

type Removal = BrokerFile & { readonly error?: ApiError };

export function addSetAside(program: Command): void {
  const parent = program.command('set-aside').description('list and remove damaged bytes and unused logs');
  const define = (usage: string, description: string): Command =>
    parent
      .command(usage)
      .description(description)
      .option('--broker <id>', 'only on this broker', index)
      .addOption(new Option('--kind <kind>', 'only of this kind').choices(SetAsideKind.options));
  onCluster(define('list', 'show what the brokers have set aside'), [
    'set-aside list',
    'set-aside list --kind lost -o json',
  ]).action(list);
  onCluster(
    define('remove [paths...]', 'delete it for good: all that is listed, or only these paths')
      .option('--dry-run', 'only show what would be removed')
      .option('-y, --yes', 'do not ask'),
    ['set-aside remove --dry-run', 'set-aside remove --broker 1 --kind damaged'],
  ).action(remove);
}

async function list(options: ChoiceOptions): Promise<void> {
  const { brokers } = await askAnyBroker(await Session.open(options));
  showChosen(options, choose(brokers, options), 'Set aside');
}

async function remove(paths: string[], options: ChoiceOptions & { dryRun?: boolean; yes?: boolean }): Promise<void> {
  const session = await Session.open(options);
  const { admin, brokers } = await askAnyBroker(session);
  const chosen = choose(brokers, options, paths);
  if (options.dryRun) return showChosen(options, chosen, 'Would remove');
  if (chosen.files.length > 0) {
    const stakes = `${session.place.title} will lose ${amountOf(chosen.files)} for good. They may hold the only copy of some records.`;
    await confirm(options, [...renderFiles(chosen.files), stakes], 'remove');
  }
  const files = await removeEach(admin, chosen.files);
  if (files.some(({ error }) => error) || chosen.unanswered.length + chosen.unlisted > 0) process.exitCode = 1;
  show(options, { ...chosen, files }, (shown) => [
    `Removed ${amountOf(shown.files.filter(({ error }) => error === undefined))}.`,
    ...new Set(shown.files.flatMap(({ error }) => (error ? `${bad('✗')} ${error.message}` : []))),
    ...renderGaps(shown),
  ]);
}

async function removeEach(admin: AdminClient, files: readonly BrokerFile[]): Promise<Removal[]> {
  const outcomes: Removal[] = [];
  // Each of a silent broker's other files would cost a timeout too.
  const silent = new Set<number>();
  for (const file of files) {
    const code = 'BROKER_NOT_AVAILABLE';
    const error = silent.has(file.broker)
      ? { code, message: `The other files of broker ${file.broker} were not tried.` }
      : await admin.removeSetAside(file).then(
          () => undefined,
          ({ code, message }: AdminError) => ({ code, message }),
        );
    if (error?.code === code || error?.code === 'UNREACHABLE') silent.add(file.broker);
    outcomes.push({ ...file, error });
  }
  return outcomes;
}

/** During an upgrade, a broker of release 0.1.0 lacks the route, and another may have it. */
async function askAnyBroker(session: Session): Promise<{ admin: AdminClient; brokers: SetAsideOnBroker[] }> {
  const failures: AdminError[] = [];
  for (const admin of session.admins) {
    try {
      return { admin, ...(await admin.setAside()) };
    } catch (error) {
      if (!(error instanceof AdminError && (error.retriable || error.code === 'NOT_FOUND'))) throw error;
      failures.push(error);
    }
  }
  if (failures.every(({ retriable }) => retriable)) throw failures[0];
  throw new Error('The brokers that answer run a release that cannot list what it has set aside. Upgrade them first.');
}

function choose(
  all: readonly SetAsideOnBroker[],
  { broker, kind }: ChoiceOptions,
  paths: readonly string[] = [],
): Chosen {
  const brokers = all.filter(({ id }) => id === (broker ?? id));
  if (broker !== undefined && brokers.length === 0) {
    throw new Error(`There is no broker ${broker}. There are ${brokersNamed(all.map(({ id }) => id))}.`);
  }
  const kinds = kind === undefined ? SetAsideKind.options : [kind];
  const answered = brokers.filter((each) => each.answered);
  const unanswered = brokers.flatMap((each) => (each.answered ? [] : { broker: each.id, reason: each.reason }));
  const files = answered
    .flatMap(({ id, files }) => files.map((file) => ({ broker: id, ...file })))
    .filter((file) => kinds.includes(file.kind));
  if (paths.length === 0) {
    const counts = answered.flatMap(({ totals }) => kinds.map((each) => totals[each].files));
    return { files, unlisted: counts.reduce((sum, count) => sum + count, 0) - files.length, unanswered };
  }
  const strays = paths.filter((path) => !files.some((file) => file.path === path));
  if (strays.length > 0) {
    const silent =
      unanswered.length > 0 ? ` No list came from ${brokersNamed(unanswered.map((each) => each.broker))}.` : '';
    throw new Error(`Nothing was changed, since the list of what is set aside lacks ${listed(strays)}.${silent}`);
  }
  return { files: files.filter(({ path }) => paths.includes(path)), unlisted: 0, unanswered };
}

function showChosen(options: CommonOptions, chosen: Chosen, verb: string): void {
  show(options, chosen, (shown) => [
    ...renderFiles(shown.files),
    `${verb}: ${amountOf(shown.files)}.`,
    ...renderGaps(shown),
  ]);
}

function renderGaps({ unlisted, unanswered }: Chosen): string[] {
  return present(
    unlisted > 0 && `${counted(unlisted, 'more file')} can be listed and removed once these are gone.`,
    ...unanswered.map(({ broker, reason }) => `Broker ${broker} is left out, since it gave no list: ${reason}.`),
  ).map(wary);
}

function amountOf(files: readonly BrokerFile[]): string {
  if (files.length === 0) return 'nothing';
  return `${counted(files.length, 'file')} with ${bytes(files.reduce((sum, file) => sum + file.bytes, 0))}`;
}
