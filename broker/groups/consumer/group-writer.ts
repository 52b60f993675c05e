import { ENTRY_BYTES } from '../../coordination/state-budget.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../../protocol/error-codes.ts';
import type { StoredClassicGroup } from '../classic/records.ts';
import type { ConsumerServices } from './contract.ts';
import type { Change } from './records.ts';
import { partBytes, type StoredState } from './stored-state.ts';

export const DONE = accept(null);
const TOO_LARGE = refuse(
  ErrorCode.GROUP_MAX_SIZE_REACHED,
  'The change to the group would exceed max.message.bytes of __consumer_offsets.',
);

/** The one way in which a group's state changes: what is appended is applied, and nothing else. */
export class GroupWriter {
  readonly #groupId: string;
  readonly #stored: StoredState;
  readonly #services: ConsumerServices;

  constructor(groupId: string, stored: StoredState, services: ConsumerServices) {
    this.#groupId = groupId;
    this.#stored = stored;
    this.#services = services;
  }

  hasRoomFor(changes: readonly Change[], moreBytes = 0): boolean {
    return this.#services.budget.admits(changes.reduce((sum, each) => sum + this.#stored.growthBytes(each), moreBytes));
  }

  /** All or nothing. When the group changes its protocol, the classic group's record or tombstone goes with them. */
  write(changes: readonly Change[], classic?: StoredClassicGroup | null): OrRefusal<null> {
    const { journal } = this.#services;
    const groupId = this.#groupId;
    if (changes.reduce((sum, each) => sum + this.#batchBytes(each), 0) > journal.maxBatchBytes) return TOO_LARGE;
    const errorCode = journal.append([
      ...(classic === null ? [{ kind: 'classic', groupId, value: null } as const] : []),
      ...changes.map((change) => ({ kind: 'consumer' as const, groupId, ...change })),
      ...(classic ? [{ kind: 'classic', groupId, value: classic } as const] : []),
    ]);
    if (errorCode !== ErrorCode.NONE) return refuse(errorCode, "The group's state could not be written.");
    for (const change of changes) this.#stored.apply(change);
    return DONE;
  }

  /** In as many batches as it takes, so only the first few may be written. */
  writeInOrder(changes: readonly Change[]): OrRefusal<null> {
    let [start, batchBytes] = [0, 0];
    for (const [index, change] of changes.entries()) {
      batchBytes += this.#batchBytes(change);
      if (batchBytes <= this.#services.journal.maxBatchBytes || index === start) continue;
      const written = this.write(changes.slice(start, index));
      if (!written.ok) return written;
      [start, batchBytes] = [index, this.#batchBytes(change)];
    }
    return this.write(changes.slice(start));
  }

  /** No less than the record takes. A partition takes half of its memory at most, when it is alone in its topic. */
  #batchBytes(change: Change): number {
    const valueBytes = partBytes(change) / (change.part === 'target' || change.part === 'currentAssignment' ? 2 : 1);
    return ENTRY_BYTES / 2 + Buffer.byteLength(this.#groupId + change.name) + valueBytes;
  }
}
