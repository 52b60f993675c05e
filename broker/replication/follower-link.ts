import type { Timer } from '../host/clock.ts';
import type { FileSlice } from '../host/disk.ts';
import type { Link, LinkHandler } from '../host/network.ts';
import type { PartitionId } from '../metadata/image.ts';
import type { PeerIdentity } from '../peer/handshake.ts';
import { CatchUp } from './catch-up.ts';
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
  /** Ready too, and served as `#catchUp` allows. */
  readonly #farBehind = new Set<ServedSlot>();
  readonly #untold = new Set<ServedSlot>();
  readonly #catchUp: CatchUp;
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
    this.#catchUp = new CatchUp(context, () => this.#schedule());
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
      this.#catchUp.onTurn(this.heardMs - this.#turnUsedMs);
    }
    for (const update of message.updates) this.#apply(update);
    this.#schedule();
  }

  onClose(): void {
    this.#hasTurn = false;
    this.#watermarkTimer?.cancel();
    this.#catchUp.stop();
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
    const isRationed = this.#catchUp.rations(slot);
    (isRationed ? this.#ready : this.#farBehind).delete(slot);
    (isRationed ? this.#farBehind : this.#ready).add(slot);
    this.#schedule();
  }

  onWatermarks(slot: ServedSlot): void {
    this.#untold.add(slot);
    this.#tellWatermarksSoon();
  }

  onEnded(slot: ServedSlot): void {
    this.#slots.delete(slot.id);
    this.#unbound.delete(slot);
    this.#ready.delete(slot);
    this.#farBehind.delete(slot);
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
    if (this.#ready.size === 0 && (this.#farBehind.size === 0 || this.#catchUp.stepBytes === 0)) {
      this.#tellWatermarksSoon();
      return;
    }
    this.#isScheduled = true;
    this.#context.host.clock.soon(() => {
      this.#isScheduled = false;
      const answers = this.#hasTurn ? this.#readRecords() : [];
      if (answers.length > 0) this.#send(true, answers);
      else this.#tellWatermarksSoon();
    });
  }

  #tellWatermarksSoon(): void {
    if (this.#untold.size === 0) return;
    this.#watermarkTimer ??= this.#context.host.clock.after(WATERMARK_DELAY_MS, () => {
      this.#watermarkTimer = undefined;
      if (this.#untold.size > 0 && this.#hasTurn && !this.#link.congested) this.#send(false, []);
    });
  }

  #readRecords(): SlotAnswer<FileSlice>[] {
    const maxBytes = Math.min(this.#answerBytes, this.#context.config['replica.fetch.response.max.bytes']);
    const answers: SlotAnswer<FileSlice>[] = [];
    let bytes = 0;
    if (this.#farBehind.size > 0) {
      // Up to half, so that neither queue can starve the other.
      const share = this.#ready.size > 0 ? 0.5 : 1;
      const stepBytes = Math.min(this.#catchUp.stepBytes, Math.ceil(maxBytes * share));
      bytes = this.#serve(this.#farBehind, stepBytes, MAX_SLICES_PER_ANSWER / 2, answers);
      this.#catchUp.noteSent(bytes);
    }
    bytes += this.#serve(this.#ready, Math.max(maxBytes - bytes, maxBytes / 2), MAX_SLICES_PER_ANSWER, answers);
    this.#wasAnswerFull = bytes >= this.#answerBytes / 2;
    return answers;
  }

  /** Gives the bytes that it added. A slot that is served leaves the queue, and joins one when the follower has moved. */
  #serve(queue: Set<ServedSlot>, maxBytes: number, maxSlices: number, answers: SlotAnswer<FileSlice>[]): number {
    let bytes = 0;
    let slices = 0;
    for (const slot of queue) {
      if (bytes >= maxBytes || slices === maxSlices) break;
      const { throttle } = slot;
      if (throttle?.isExceeded) continue;
      const limit = Math.min(Math.ceil(maxBytes - bytes), this.#context.config['replica.fetch.max.bytes']);
      const answer = slot.read(limit, slices === 0);
      if (answer === 'not now') continue;
      queue.delete(slot);
      if (answer === undefined) continue;
      answers.push(answer);
      this.#untold.delete(slot);
      if (answer.kind !== 'records') this.#close(slot);
      else if (answer.records !== undefined) {
        slices++;
        bytes += answer.records.length;
        throttle?.spend(answer.records.length);
      }
    }
    return bytes;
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
