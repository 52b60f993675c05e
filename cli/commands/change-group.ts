// The dialogue of `groups reset` and `groups delete`: show, ask, save the undo file, and only then change.
import { rmSync } from 'node:fs';
import { formatDuration } from '../../broker/settings/units.ts';
import { Session } from '../connect/session.ts';
import { readUndoFile, type SavedGroup, writeUndoFile } from '../files/undo-file.ts';
import { applyGroupDeletion, planGroupDeletion } from '../jobs/delete-group.ts';
import { readGroup, Unchanged } from '../jobs/group-offsets.ts';
import type { TopicChoice } from '../jobs/log-extents.ts';
import { applyReset, changesOf, type Destination, planReset, undoOf } from '../jobs/reset-group.ts';
import { confirm, remark, show } from '../terminal/output.ts';
import { shellWord, tidemark } from '../terminal/suggest.ts';
import { counted, printableData } from '../terminal/text.ts';
import { describeDeletion, describeReset, renderDeletion, renderReset, renderUndo } from '../views/group-changes.ts';
import type { CommonOptions } from './define.ts';
import { DRY_RUN, preview } from './preview.ts';

interface ChangeOptions extends CommonOptions {
  readonly dryRun?: boolean;
  readonly wait?: number;
  readonly undoFile?: string;
  readonly yes?: boolean;
}

interface ResetOptions extends ChangeOptions {
  readonly to?: Destination;
  readonly topic?: readonly TopicChoice[];
  readonly fromFile?: string;
}

interface Undo {
  readonly undoFile: string | null;
  readonly undoCommand: string | null;
}

const NO_UNDO: Undo = { undoFile: null, undoCommand: null };
const ADVICE: Record<Unchanged['obstacle'], string> = {
  members:
    'Stop its consumers first, also those that keep restarting. One that has crashed stays a member until its session times out, by default in 45s. --wait 2m waits for that.',
  transaction: 'It ends when its producer starts again, or by its transaction.timeout.ms. --wait 2m waits for that.',
  commit: 'A consumer has committed meanwhile. Stop it, and run the command again.',
};

export async function resetGroup(named: string | undefined, options: ResetOptions): Promise<void> {
  const { group, to } = subjectOf(named, options);
  const session = await Session.open(options);
  await awaitEmpty(session, group, options);
  const plan = await planReset(session, { group, topics: options.topic ?? [], to });
  const result = { ...plan, applied: false, ...NO_UNDO };
  if (options.dryRun) {
    return show(options, result, (it) => [...renderReset(it), '', ...describeReset(it), ...dryRunLines(it.inUse)]);
  }
  checkUnused(plan, options);
  if (changesOf(plan).length === 0)
    return show(options, result, (it) => [...renderReset(it), '', ...describeReset(it)]);
  preview(options, plan, renderReset);
  await confirm(options, describeReset(printableData(plan)));
  const undo = await withUndo(session, undoOf(plan), options, () => applyReset(session, plan, options.wait));
  show(options, { ...result, applied: true, ...undo }, (it) => [
    `Reset group ${it.group} in ${counted(changesOf(it).length, 'partition')}.`,
    ...renderUndo(it),
  ]);
}

export async function deleteGroup(group: string, options: ChangeOptions): Promise<void> {
  const session = await Session.open(options);
  await awaitEmpty(session, group, options);
  const plan = await planGroupDeletion(session, group);
  const result = { ...plan, applied: false, ...NO_UNDO };
  if (options.dryRun) {
    return show(options, result, (it) => [...renderDeletion(it), describeDeletion(it), ...dryRunLines(it.inUse)]);
  }
  checkUnused(plan, options);
  await confirm(options, [describeDeletion(printableData(plan))]);
  const undo = await withUndo(session, plan, options, () => applyGroupDeletion(session, plan, options.wait));
  show(options, { ...result, applied: true, ...undo }, (it) => [`Deleted group ${it.group}.`, ...renderUndo(it)]);
}

function subjectOf(group: string | undefined, { to, fromFile }: ResetOptions): { group: string; to: Destination } {
  if (fromFile !== undefined) {
    const saved = readUndoFile(fromFile);
    if ((group ?? saved.group) === saved.group)
      return { group: saved.group, to: { kind: 'saved', offsets: saved.offsets } };
    throw new Error(`${fromFile} has the offsets of group "${saved.group}", and not of "${group}".`);
  }
  // An empty name is a variable that was not set, far more often than it is a group.
  if (!group) throw new Error('Name the group, as in: groups reset billing --to earliest');
  if (to === undefined) throw new Error('Say where to: --to earliest, latest, a time, an offset, +N or -N.');
  return { group, to };
}

/** Consumers commit as they leave, so the plan is made after that. */
async function awaitEmpty(session: Session, group: string, { wait, dryRun }: ChangeOptions): Promise<void> {
  if (!wait || dryRun) return;
  const { inUse } = await readGroup(session, group);
  if (inUse === null) return;
  remark(`${inUse}\nWaiting up to ${formatDuration(wait)} for it to be empty.`);
  const last = await readGroup(session, group, wait);
  if (last.inUse !== null) throw explained(new Unchanged('members', last.inUse));
}

/** With --wait the group was empty a moment ago, and the change waits for the next such moment. */
function checkUnused({ inUse }: { inUse: string | null }, { wait }: ChangeOptions): void {
  if (inUse !== null && !wait) throw explained(new Unchanged('members', inUse));
}

function dryRunLines(inUse: string | null): string[] {
  return [...(inUse === null ? [] : [`${inUse} It must be empty first.`]), DRY_RUN];
}

function explained({ obstacle, message }: Unchanged): Error {
  return new Error(`Nothing was changed. ${message}\n${ADVICE[obstacle]}`);
}

/** The file stays unless it is certain that nothing was changed. */
async function withUndo(
  { place }: Session,
  saved: SavedGroup,
  options: ChangeOptions,
  change: () => Promise<void>,
): Promise<Undo> {
  const undoFile = saved.offsets.length === 0 ? null : writeUndoFile(saved, options.undoFile);
  // The file names the group, so an id that would not survive being pasted is left out.
  const group = /^\w[\w.-]*$/.test(saved.group) ? `${saved.group} ` : '';
  const undoCommand = undoFile && tidemark(place, `groups reset ${group}--from-file ${shellWord(undoFile)}`);
  try {
    await change();
    return { undoFile, undoCommand };
  } catch (error) {
    if (!(error instanceof Unchanged)) {
      throw new Error(
        [(error as Error).message, ...renderUndo({ undoCommand }, 'To restore the offsets as they were:')].join('\n'),
      );
    }
    if (undoFile !== null) rmSync(undoFile, { force: true });
    throw explained(error);
  }
}
