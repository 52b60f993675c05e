// Why changing load does not make partitions go back and forth.
//
// A look that finds the load uneven only proposes moves. They must still gain at every later look, for the whole wait,
// so a burst, noise, or a load that swings faster than that moves nothing. Each round then doubles the wait, and the
// count of rounds is in the metadata, so a load that swings more slowly gets a few rounds until the wait outlasts its
// swings. The wait is halved again only after a long time in which half of it would have led to no round either.
// The traffic that looks go by is averaged over as much longer as the wait is. Otherwise one look that noise has thrown
// off would restart a long wait again and again, and a skew that an earlier round has left would stay.
// Heavy noise can outlast a wait. So a plan must also gain more than noise alone would, as measured in earlier looks.
// Until it does, the proposal goes on averaging, which wears noise down and leaves a lasting skew as it is.
// A new controller starts any wait anew, so changes of controller can only delay a round.
import type { Traffic } from '../../../controller-api/broker-load.ts';
import type { Job } from '../../../host/scheduler.ts';
import { each, mapped } from '../../../host/slices.ts';
import { dynamicBrokerConfigOf } from '../../../metadata/configs.ts';
import { sameIds } from '../../../metadata/id-lists.ts';
import { type ClusterImage, partitionKey } from '../../../metadata/image.ts';
import { countPartitions } from '../../../metadata/index/queries.ts';
import { targetReplicas } from '../../../metadata/layout.ts';
import type { BalanceConfig } from '../../../settings/balance-settings.ts';
import type { BrokerConfig } from '../../../settings/broker-config.ts';
import { addTraffic, type Loads } from '../ask-loads.ts';
import { ClusterModel } from '../cluster-model.ts';
import { type Move, moveOf } from '../plan-moves.ts';
import { evenLoad, type PlanLimits } from './even-load.ts';
import { LoadLedger } from './load-ledger.ts';
import { LongAverage } from './long-average.ts';
import { Noise } from './noise.ts';

const LOOKS_PER_WAIT = 6;
/** Without a proposal, or with one in doubt, only every so many looks are made. */
const IDLE_LOOKS = 3;
/** In a larger cluster, looks are as much rarer as they are dearer. */
const PARTITIONS_PER_LOOK = 20_000;
/** With the default, the wait then outlasts a day. */
const MAX_DOUBLINGS = 11;
/** In first waits: six hours by default. */
const MIN_CALM = 360;
const CALM_WAITS = 4;
/** Of the wait, as the brokers' averages are of the first. */
const AVERAGED = 1 / 3;
const MAX_MOVES_PER_ROUND = 10_000;

export interface Verdict {
  /** To start now. */
  readonly moves: readonly Move[];
  /** What the layout's `balanceRounds` is to be. */
  readonly rounds: number;
}

interface Proposal {
  readonly moves: readonly Move[];
  readonly sinceMs: number;
  /** It is what the last round had to leave undone, so carrying it out is no further round. */
  readonly isRemainder: boolean;
  /** The traffic of the looks in the second half of the wait. */
  readonly sums: Map<string, Traffic>;
  looks: number;
  /** Set once its wait is over while noise could explain what it gains: the cost of the load that it has averaged. */
  doubtedCost?: number;
}

interface Plan {
  readonly moves: readonly Move[];
  readonly isCutShort: boolean;
  /** Before the moves. */
  readonly cost: number;
  readonly gain: number;
}

export function waitMsAfter(rounds: number, config: BalanceConfig): number {
  return config['balance.wait.ms'] * 2 ** rounds;
}

/** Decides from one look after another when the load calls for a round of moves. */
export class LoadWatch {
  readonly #config: BrokerConfig;
  readonly #average = new LongAverage();
  readonly #noise: Noise;
  #proposal: Proposal | undefined;
  #remainder: readonly Move[] | undefined;
  #nextLookMs = 0;
  #calmSinceMs: number;

  constructor(config: BrokerConfig, nowMs: number) {
    this.#config = config;
    this.#noise = new Noise((IDLE_LOOKS * config['balance.wait.ms']) / LOOKS_PER_WAIT);
    this.#calmSinceMs = nowMs;
  }

  get isWaiting(): boolean {
    return this.#proposal !== undefined;
  }

  isDue(nowMs: number): boolean {
    return nowMs >= this.#nextLookMs;
  }

  /** The wait starts anew, with a later look. */
  interrupt(nowMs: number): void {
    this.#proposal = undefined;
    this.#nextLookMs = Math.max(this.#nextLookMs, nowMs + this.#config['balance.wait.ms'] / LOOKS_PER_WAIT);
  }

  *look(image: ClusterImage, loads: Loads, nowMs: number): Job<Verdict> {
    const lookMs = this.#config['balance.wait.ms'] / LOOKS_PER_WAIT;
    const pauseMs = lookMs * Math.max(1, countPartitions(image) / PARTITIONS_PER_LOOK);
    // Looks stop while the cluster is quiet.
    if (nowMs > this.#nextLookMs + IDLE_LOOKS * pauseMs) this.#proposal = undefined;
    const rounds = this.#forgive(image.layout.balanceRounds ?? 0, nowMs);
    if (this.#remainder !== undefined) this.#proposal = proposalOf(this.#remainder, nowMs, true);
    this.#remainder = undefined;
    const addedMs = waitMsAfter(rounds, this.#config) - waitMsAfter(0, this.#config);
    const averaged = { ...loads, traffic: yield* this.#average.add(loads.traffic, nowMs, AVERAGED * addedMs) };
    if (this.#noise.isDue(nowMs)) this.#noise.note((yield* this.#ledgerOf(image, loads)).surpluses, nowMs);
    const earlier = this.#proposal;
    const holds = earlier !== undefined && (yield* this.#holds(earlier, image, averaged));
    const verdict = holds ? yield* this.#follow(earlier, image, loads, rounds, nowMs) : undefined;
    if (!holds) {
      const { moves } = yield* this.#plan(image, averaged, loads);
      this.#proposal = moves.length > 0 ? proposalOf(moves, nowMs, false) : undefined;
    }
    this.#nextLookMs = nowMs + pauseMs * (this.isWaiting && this.#proposal?.doubtedCost === undefined ? 1 : IDLE_LOOKS);
    return verdict ?? { moves: [], rounds };
  }

  /** One in doubt goes on averaging, unless that would dilute a clear skew that has come since. */
  *#holds({ moves, doubtedCost }: Proposal, image: ClusterImage, loads: Loads): Job<boolean> {
    if (doubtedCost === undefined) return yield* this.#stillGains(image, loads, moves);
    return (yield* this.#ledgerOf(image, loads)).cost < doubtedCost + 2 * clearGainIn(image);
  }

  *#follow(
    proposal: Proposal,
    image: ClusterImage,
    loads: Loads,
    rounds: number,
    nowMs: number,
  ): Job<Verdict | undefined> {
    const [lastedMs, waitMs] = [nowMs - proposal.sinceMs, waitMsAfter(rounds, this.#config)];
    if (lastedMs < waitMs / 2) return undefined;
    yield* each(loads.traffic, ([key, traffic]) => addTraffic(proposal.sums, key, traffic));
    proposal.looks++;
    const wasInDoubt = proposal.doubtedCost !== undefined;
    // The longer average outlasts a load that has ended.
    if (rounds > 0 && !wasInDoubt && !(yield* this.#stillGains(image, loads, proposal.moves))) return undefined;
    if (!wasInDoubt) this.#calmSinceMs = nowMs;
    if (lastedMs < waitMs) return undefined;
    const traffic = new Map<string, Traffic>();
    yield* each(proposal.sums, ([key, sum]) => addTraffic(traffic, key, sum, 1 / proposal.looks));
    // A copy is worth making only for an unevenness that has lasted as long as the copy will take.
    const maxCopyBytes =
      (dynamicBrokerConfigOf(image, this.#config)['reassignment.bytes.per.second'] * lastedMs) / 1000;
    const limits = { room: loads.room, maxMoves: MAX_MOVES_PER_ROUND, maxCopyBytes };
    const { moves, isCutShort, cost, gain } = yield* this.#plan(image, { ...loads, traffic }, limits);
    if (moves.length === 0 && isCutShort) return undefined;
    const noiseGain = this.#noise.gainOver(lastedMs - waitMs / 2, rounds === 0 ? 'first' : 'later');
    if (moves.length > 0 && gain < Math.min(noiseGain, clearGainIn(image))) {
      proposal.doubtedCost = cost;
      return undefined;
    }
    this.#proposal = undefined;
    if (moves.length === 0 || (wasInDoubt && !(yield* this.#stillGains(image, loads, moves)))) return undefined;
    this.#calmSinceMs = nowMs;
    this.#noise.noteRound();
    if (isCutShort) this.#remainder = proposal.moves;
    return { moves, rounds: Math.min(MAX_DOUBLINGS, rounds + Number(!proposal.isRemainder)) };
  }

  #forgive(rounds: number, nowMs: number): number {
    for (let left = rounds; left > 0; left--) {
      const calmMs = Math.max(MIN_CALM * waitMsAfter(0, this.#config), CALM_WAITS * waitMsAfter(left, this.#config));
      if (nowMs - this.#calmSinceMs < calmMs) return left;
      this.#calmSinceMs += calmMs;
    }
    return 0;
  }

  *#plan(image: ClusterImage, loads: Loads, limits: PlanLimits): Job<Plan> {
    const ledger = yield* this.#ledgerOf(image, loads);
    const { cost } = ledger;
    const { changed, isCutShort } = yield* evenLoad(ledger, limits);
    return { moves: yield* mapped(changed, moveOf), isCutShort, cost, gain: cost - ledger.cost };
  }

  /** Half of what a plan must gain is enough, so that noise near the threshold does not restart the wait for ever. */
  *#stillGains(image: ClusterImage, loads: Loads, moves: readonly Move[]): Job<boolean> {
    const ledger = yield* this.#ledgerOf(image, loads);
    const { model, cost } = ledger;
    const byKey = new Map<string, Move>();
    yield* each(moves, (move) => byKey.set(partitionKey(move), move));
    const brokers = new Map(model.brokers.map((broker) => [broker.id, broker]));
    yield* each(ledger.partitions(), (partition) => {
      const move = byKey.get(partitionKey(partition.id));
      if (move === undefined || !sameIds(move.from, targetReplicas(partition.state))) return;
      model.assign(
        partition,
        move.to.flatMap((id) => brokers.get(id) ?? []),
      );
    });
    return cost - ledger.cost >= ledger.minGain / 2;
  }

  *#ledgerOf(image: ClusterImage, loads: Loads): Job<LoadLedger> {
    const model = yield* ClusterModel.of(image, loads.sizes);
    model.keepsManual = true;
    return yield* LoadLedger.of(model, loads, this.#config);
  }
}

/** That of bringing every broker half a share closer to its own. It is never put down to noise. */
function clearGainIn({ brokers }: ClusterImage): number {
  return brokers.size * 0.5 ** 2;
}

function proposalOf(moves: readonly Move[], sinceMs: number, isRemainder: boolean): Proposal {
  return { moves, sinceMs, isRemainder, sums: new Map(), looks: 0 };
}
