import { setTimeout as sleep } from 'node:timers/promises';
import type { PartitionDetail } from '../../admin-api/contract.ts';
import type { Session } from '../connect/session.ts';
import { ProgressLine } from '../terminal/progress.ts';
import { brokersNamed, bytes, counted, number, partitionNamed } from '../terminal/text.ts';

const FIRST_POLL_MS = 100;
const MAX_POLL_MS = 1000;

/** How far the moves that were ever seen have come. One that is no longer under way counts as done. */
export class MoveProgress {
  readonly #seen = new Map<string, { copiedBytes: number; totalBytes: number }>();
  #underWay = new Set<string>();

  note(moving: readonly PartitionDetail[]): void {
    this.#underWay = new Set(moving.map(partitionNamed));
    for (const partition of moving) {
      const { replicaStates, adding } = partition;
      const sizeBytes = replicaStates.find(({ role }) => role === 'leader')?.sizeBytes ?? null;
      // While its leader is silent, the last figures stand.
      if (sizeBytes === null && this.#seen.has(partitionNamed(partition))) continue;
      const copies = replicaStates.filter(({ broker }) => adding.includes(broker));
      this.#seen.set(partitionNamed(partition), {
        copiedBytes: copies.reduce((sum, copy) => sum + Math.min(copy.sizeBytes ?? 0, sizeBytes ?? 0), 0),
        totalBytes: copies.length * (sizeBytes ?? 0),
      });
    }
  }

  summary(): { fraction: number; text: string } {
    let [copied, total] = [0, 0];
    for (const [name, { copiedBytes, totalBytes }] of this.#seen) {
      copied += this.#underWay.has(name) ? copiedBytes : totalBytes;
      total += totalBytes;
    }
    const done = this.#seen.size - this.#underWay.size;
    const text = `${number(done)} of ${counted(this.#seen.size, 'partition')}, ${bytes(copied)} of ${bytes(total)}`;
    const fraction = total === 0 ? done / Math.max(1, this.#seen.size) : copied / total;
    // A copy that is whole has yet to join the ISR.
    return { fraction: this.#underWay.size > 0 ? Math.min(fraction, 0.99) : fraction, text };
  }
}

/** Shows progress until the named partitions have moved, or without names until no move is under way or due. */
export async function followMoves(session: Session, names?: ReadonlySet<string>): Promise<void> {
  const progress = new MoveProgress();
  const line = new ProgressLine();
  try {
    for (let pauseMs = FIRST_POLL_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_POLL_MS)) {
      const [all, layout] = await session.read((admin) =>
        Promise.all([admin.partitions({ only: 'reassigning' }), admin.layout()]),
      );
      const moving = all.filter((partition) => names?.has(partitionNamed(partition)) ?? true);
      if (moving.length === 0 && (names !== undefined || !layout.balancing)) return;
      progress.note(moving);
      const { fraction, text } = progress.summary();
      const awaited = layout.waitingForBrokers;
      if (awaited.length > 0) line.update(fraction, `waiting for ${brokersNamed(awaited)}; ${text}`);
      else if (moving.length > 0) line.update(fraction, text);
      await sleep(pauseMs);
    }
  } finally {
    line.clear();
  }
}
