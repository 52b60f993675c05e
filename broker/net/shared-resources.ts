import type { Addon } from '../addon/addon.ts';
import type { BufferPool } from './buffer-pool.ts';
import type { EndOfTurn } from './end-of-turn.ts';
import type { ReadBudget, ReadShare } from './read-budget.ts';
import type { SendBudget } from './send-budget.ts';

export const PREFIX_BYTES = 4;

/** The most that one read between frames takes in. Frames up to this size never wait for the budget. */
export const SCRATCH_BYTES = 64 * 1024;

/** What all the links of one network share. */
export interface SharedResources {
  /** Every link that is between frames reads into this, and leaves nothing in it when its callback returns. */
  readonly scratch: Buffer;
  readonly pool: BufferPool;
  readonly readBudgets: Readonly<Record<ReadShare, ReadBudget>>;
  readonly sendBudget: SendBudget;
  readonly endOfTurn: EndOfTurn;
  readonly native: Addon | undefined;
}
