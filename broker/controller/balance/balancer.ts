import { LEADER_SIZES } from '../../controller-api/session-messages.ts';
import type { Timer } from '../../host/clock.ts';
import { type ClusterImage, isActive, partitionKey } from '../../metadata/image.ts';
import type { CommitLoop } from '../commit-loop.ts';
import type { ControllerContext } from '../context.ts';
import type { Plan } from '../decisions/plan.ts';
import { canBalance, type Move, needsRepair, planMoves } from './plan-moves.ts';
import { endBalancing, hasWishes, settle } from './settle.ts';
import type { Sizes } from './sketch.ts';
import { isStuck, startMoves } from './start-moves.ts';

/** The commits of a failover or of many finished moves then share one look. */
const LOOK_AFTER_MS = 250;

/** Moves that were planned together and have not started. */
interface Agenda {
  readonly premises: string;
  readonly sizes: Sizes;
  /** It includes the balancing that is due. */
  readonly balances: boolean;
  moves: readonly Move[];
}

/**
 * Moves replicas until the cluster is as its metadata wishes. Only the wishes are committed: a new controller plans
 * again from where things stand. It looks only after a commit, so an idle cluster costs it nothing.
 */
export class Balancer {
  readonly #context: ControllerContext;
  readonly #loop: CommitLoop;
  #agenda: Agenda | undefined;
  #timer: Timer | undefined;
  #isDue = false;
  #isStopped = false;

  constructor(context: ControllerContext, loop: CommitLoop) {
    this.#context = context;
    this.#loop = loop;
  }

  lookSoon(): void {
    this.#isDue = true;
    if (this.#timer !== undefined || this.#isStopped) return;
    if (!hasWishes(this.#loop.image)) {
      this.#agenda = undefined;
      return;
    }
    this.#timer = this.#context.host.clock.after(LOOK_AFTER_MS, async () => {
      this.#isDue = false;
      const agenda = await this.#currentAgenda();
      const wasTaken = this.#loop.submit((plan) => void this.#act(plan, agenda));
      this.#timer = undefined;
      if (this.#isDue || !wasTaken) this.lookSoon();
    });
  }

  stop(): void {
    this.#isStopped = true;
    this.#timer?.cancel();
  }

  async #currentAgenda(): Promise<Agenda> {
    const known = this.#agenda?.premises === premisesOf(this.#loop.image) ? this.#agenda : undefined;
    if (known !== undefined && !this.#hasUnplannedRepairs(known)) return known;
    const hasWork = canBalance(this.#loop.image) || needsRepair(this.#loop.image);
    const sizes = hasWork ? await this.#askSizes() : new Map();
    const { image } = this.#loop;
    const balances = hasWork && canBalance(image);
    // Sizes change all the time, so a balancing that was planned again after its last move might never end.
    const isBalanced = known?.balances === true && known.moves.length === 0;
    const moves = hasWork ? planMoves(image, sizes, balances && !isBalanced) : [];
    if (moves.length > 0) this.#context.host.logger.info({ partitions: moves.length, balances }, 'planned moves');
    this.#agenda = { premises: premisesOf(image), sizes, balances, moves };
    return this.#agenda;
  }

  /** As after a cancelled move, or a reassignment by hand that undid a repair. */
  #hasUnplannedRepairs({ moves }: Agenda): boolean {
    const planned = new Set(moves.map(partitionKey));
    return needsRepair(this.#loop.image, (id) => !planned.has(partitionKey(id)));
  }

  #act(plan: Plan, agenda: Agenda): void {
    if (agenda.premises !== premisesOf(plan.image)) {
      this.lookSoon();
      return;
    }
    const { length } = agenda.moves;
    agenda.moves = startMoves(plan, agenda.moves, agenda.sizes);
    // A move that has lapsed makes no commit, and may leave a repair to plan.
    if (agenda.moves.length < length) this.lookSoon();
    settle(plan);
    if (agenda.balances && agenda.moves.every((move) => isStuck(plan.image, move))) endBalancing(plan);
  }

  /** Partitions whose leader is silent are planned as empty. */
  async #askSizes(): Promise<Sizes> {
    const { calls, timing } = this.#context;
    const brokers = [...this.#loop.image.brokers.values()].filter(isActive);
    const results = await Promise.all(
      brokers.map((broker) => calls.ask(broker, LEADER_SIZES, null, timing.sessionTimeoutMs)),
    );
    const sizes = results.flatMap((result) => (result.answered ? result.answer : []));
    return new Map(sizes.map(([topicId, partition, bytes]) => [partitionKey({ topicId, partition }), bytes]));
  }
}

/** All that makes a plan obsolete when it changes. */
function premisesOf({ layout, brokers, topics }: ClusterImage): string {
  const goals = [...topics.values()].filter(({ wantedReplicas, leaderZones }) => wantedReplicas || leaderZones);
  return JSON.stringify([
    layout,
    [...brokers.values()].map((broker) => [broker.id, broker.zone, broker.node, isActive(broker)]),
    goals.map(({ id, wantedReplicas, leaderZones }) => [id, wantedReplicas, leaderZones]),
  ]);
}
