import type { Timer } from '../host/clock.ts';
import type { FileSlice } from '../host/disk.ts';
import type { Link, LinkHandler } from '../host/network.ts';
import type { PartitionId } from '../metadata/image.ts';
import type { PeerIdentity } from '../peer/handshake.ts';
import type { ReplicationContext } from './context.ts';
import { decodeUpdates, encodeAnswers, type SlotAnswer, type SlotUpdate } from './fetch-protocol.ts';
import type { Replica } from './replica.ts';
import { ServedSlot, type SlotOwner } from './served-slot.ts';

/** Each holds a file open until it is sent. */
const MAX_SLICES_PER_ANSWER = 256;
const FIRST_ANSWER_BYTES = 256 * 1024;
/** Watermarks wait this long for records to travel with. */
const WATERMARK_DELAY_MS = 10;

export interface LinkServer {
  findReplica(id: PartitionId): Replica | undefined;
  onHeard(link: FollowerLink): void;
  onClosed(link: FollowerLink): void;
}

/** Serves one run of one follower all the partitions that it fetches from this broker. */
export class FollowerLink implements LinkHandler, SlotOwner {
  readonly brokerId: number;
  readonly incarnation: string;
  heardMs: number;
  readonly #context: ReplicationContext;
  readonly #server: LinkServer;
  readonly #link: Link;
  readonly #slots = new Map<number, ServedSlot>();
  readonly #unbound = new Set<ServedSlot>();
  /** In the order in which they are served. */
  readonly #ready = new Set<ServedSlot>();
  readonly #untold = new Set<ServedSlot>();
  /** What the link is known to carry well within the time after which either side takes it for dead. */
  #answerBytes = FIRST_ANSWER_BYTES;
  #turnUsedMs = 0;
  #wasAnswerFull = false;
  #hasTurn = false;
  #isScheduled = false;
  #watermarkTimer: Timer | undefined;

  constructor(context: ReplicationContext, server: LinkServer, link: Link, peer: PeerIdentity) {
    this.#context = context;
    this.#server = server;
    this.#link = link;
    this.brokerId = peer.brokerId;
    this.incarnation = peer.incarnation;
    this.heardMs = context.host.clock.nowMs();
    link.attach(this);
  }

  get isRegistered(): boolean {
    return this.#context.image.brokers.get(this.brokerId)?.incarnation === this.incarnation;
  }

  onFrame(frame: Buffer): void {
    const message = decodeUpdates(frame);
    if (message === undefined) {
      this.abort('a fetch is malformed');
      return;
    }
    // Only a turn shows that the link works both ways.
    if (message.givesTurn) {
      this.#hasTurn = true;
      this.heardMs = this.#context.host.clock.nowMs();
      this.#server.onHeard(this);
      this.#fitAnswerBytes(this.heardMs - this.#turnUsedMs);
    }
    for (const update of message.updates) this.#apply(update);
    this.#schedule();
  }

  onClose(): void {
    this.#hasTurn = false;
    this.#watermarkTimer?.cancel();
    for (const slot of this.#slots.values()) this.#close(slot);
    this.#server.onClosed(this);
  }

  abort(reason: string): void {
    this.#link.abort(reason);
    this.onClose();
  }

  bindWaitingSlots(): void {
    for (const slot of this.#unbound) this.#bind(slot);
  }

  /** Spends the turn even on nothing, so that each side hears from the other. */
  tick(): void {
    if (this.#hasTurn) this.#send(true, this.#readRecords());
  }

  onReady(slot: ServedSlot): void {
    this.#ready.add(slot);
    this.#schedule();
  }

  onWatermarks(slot: ServedSlot): void {
    this.#untold.add(slot);
    this.#watermarkTimer ??= this.#context.host.clock.after(WATERMARK_DELAY_MS, () => {
      this.#watermarkTimer = undefined;
      if (this.#untold.size > 0 && this.#hasTurn && !this.#link.congested) this.#send(false, []);
    });
  }

  onEnded(slot: ServedSlot): void {
    this.#slots.delete(slot.id);
    this.#unbound.delete(slot);
    this.#ready.delete(slot);
    this.#untold.delete(slot);
  }

  #apply(update: SlotUpdate): void {
    const slot = this.#slots.get(update.slot);
    if (update.kind === 'move') slot?.move(update);
    else if (update.kind === 'open') {
      const opened = new ServedSlot(this.#context, this, update.slot, update);
      this.#slots.set(opened.id, opened);
      this.#bind(opened);
    } else if (slot !== undefined) {
      this.onEnded(slot);
      slot.close(update.cause);
    }
  }

  #bind(slot: ServedSlot): void {
    if (this.isRegistered && slot.bind(this.#server.findReplica(slot.opening))) this.#unbound.delete(slot);
    else this.#unbound.add(slot);
  }

  #close(slot: ServedSlot): void {
    this.onEnded(slot);
    slot.close('done');
  }

  #schedule(): void {
    if (this.#isScheduled || !this.#hasTurn) return;
    if (this.#ready.size === 0) {
      const [untold] = this.#untold;
      if (untold !== undefined) this.onWatermarks(untold);
      return;
    }
    this.#isScheduled = true;
    this.#context.host.clock.soon(() => {
      this.#isScheduled = false;
      const answers = this.#hasTurn ? this.#readRecords() : [];
      if (answers.length > 0) this.#send(true, answers);
    });
  }

  /** A slot that is served leaves the queue, and joins its end again when the follower has moved. */
  #readRecords(): SlotAnswer<FileSlice>[] {
    const { config } = this.#context;
    const answers: SlotAnswer<FileSlice>[] = [];
    const maxBytes = Math.min(this.#answerBytes, config['replica.fetch.response.max.bytes']);
    let bytesLeft = maxBytes;
    let slices = 0;
    for (const slot of this.#ready) {
      if (bytesLeft <= 0 || slices === MAX_SLICES_PER_ANSWER) break;
      const { throttle } = slot;
      if (throttle?.isExceeded) continue;
      const answer = slot.read(Math.min(bytesLeft, config['replica.fetch.max.bytes']), slices === 0);
      if (answer === 'too large') continue;
      this.#ready.delete(slot);
      if (answer === undefined) continue;
      answers.push(answer);
      this.#untold.delete(slot);
      if (answer.kind !== 'records') this.#close(slot);
      else if (answer.records !== undefined) {
        slices++;
        bytesLeft -= answer.records.length;
        throttle?.spend(answer.records.length);
      }
    }
    this.#wasAnswerFull = maxBytes - bytesLeft >= this.#answerBytes / 2;
    return answers;
  }

  #fitAnswerBytes(turnMs: number): void {
    const { sessionTimeoutMs } = this.#context.timing;
    if (turnMs > sessionTimeoutMs / 4) this.#answerBytes = Math.max(FIRST_ANSWER_BYTES, this.#answerBytes / 2);
    else if (turnMs < sessionTimeoutMs / 8 && this.#wasAnswerFull) this.#answerBytes *= 2;
  }

  #send(usesTurn: boolean, answers: SlotAnswer<FileSlice>[]): void {
    for (const slot of this.#untold) {
      const answer = slot.answer();
      if (answer !== undefined) answers.push(answer);
    }
    this.#untold.clear();
    if (usesTurn) {
      this.#hasTurn = false;
      this.#turnUsedMs = this.#context.host.clock.nowMs();
    }
    this.#link.send(encodeAnswers(usesTurn, answers));
  }
}
