import { basename, dirname } from 'node:path';
import type { WantedCopy } from '../../../broker/log/damage/copies.ts';
import type { ColdRead, Log, LogConfig, LogStore, TimeTarget } from '../../../broker/log/log.ts';
import { openLogStore } from '../../../broker/log/log-directory.ts';
import { NEWEST_FORMAT } from '../../../broker/protocol/formats.ts';
import { nextOffsetOf } from '../../../broker/protocol/records/batch-header.ts';
import { judgeRepair } from '../../../broker/replication/repair-verdict.ts';
import { batchOf, type ReadRecord, recordsOf, splitBatches } from '../../support/batches.ts';
import { Dice } from '../../world/dice.ts';
import { resourcesOf } from '../../world/resources.ts';
import { Scheduler, SimulatedProcess } from '../../world/scheduler.ts';
import { SimulatedDisk } from '../../world/simulated-disk.ts';

export const ID = { topicId: 'AAAAAAAAAAAAAAAAAAAAAQ', topic: 'orders', partition: 0 };
export const FOLDER = '/logs/orders-0';
export const CONFIG: LogConfig = {
  'segment.bytes': 1000,
  'segment.ms': Infinity,
  'index.interval.bytes': 150,
  'retention.ms': -1,
  'retention.bytes': -1,
  'cleanup.policy': ['delete'],
  'delete.retention.ms': 60_000,
  'min.cleanable.dirty.ratio': 0,
  'min.compaction.lag.ms': 0,
  'max.compaction.lag.ms': Infinity,
};

/** A log store on a simulated disk, with small segments. */
export class Bench {
  readonly scheduler: Scheduler;
  readonly dice: Dice;
  readonly disk: SimulatedDisk;
  readonly messages: string[] = [];
  /** The causes that were logged. */
  readonly causes: string[] = [];
  readonly failures: string[] = [];
  readonly options = {
    format: () => NEWEST_FORMAT,
    maxOpenFiles: 8,
    reservedBytes: 0,
    scrubBytesPerSecond: 0,
    writeBehindBytes: 0,
    backgroundPercent: 25,
    cleanerMapBytes: 1 << 20,
  };
  limits: Parameters<typeof resourcesOf>[1];
  resources!: ReturnType<typeof resourcesOf>;
  config: LogConfig;
  mayExpire = true;
  store!: LogStore;
  log!: Log;
  #process: SimulatedProcess;

  constructor(seed = 0, config: Partial<LogConfig> = {}, scheduler = new Scheduler()) {
    this.scheduler = scheduler;
    this.#process = new SimulatedProcess(scheduler, 'machine');
    this.dice = new Dice(seed);
    // With odd seeds, work pauses wherever it may.
    this.limits = seed % 2 === 1 ? { sliceMs: 0 } : {};
    this.config = { ...CONFIG, ...config };
    this.disk = new SimulatedDisk({
      later: (action) => this.#process.later(this.dice.spread(0.1, 3), action),
      random: () => this.dice.random(),
    });
    this.disk.makeDirectory('/logs');
  }

  async open(): Promise<this> {
    this.#process.end();
    this.#process = new SimulatedProcess(this.scheduler, 'machine');
    this.resources = resourcesOf(this.#process, this.limits);
    const note = ({ cause }: { cause?: string }, message: string) => {
      this.messages.push(message);
      if (cause !== undefined) this.causes.push(cause);
    };
    const logger = { debug: note, info: note, warn: note, error: note };
    const periods = { retentionCheckIntervalMs: 1000, cleanerBackoffMs: 1000, producerIdExpirationMs: 3_600_000 };
    const options = { directory: '/logs', cacheBytes: 4096, ...periods, ...this.options };
    await this.done(this.disk.syncDirectory('/'));
    this.store = await this.done(
      openLogStore({ clock: this.#process, disk: this.disk, logger, random: this.dice, ...this.resources }, options),
    );
    this.store.attach({
      onFailure: (_, cause) => this.failures.push(cause),
      onDamage: () => {},
      mayExpire: () => this.mayExpire,
    });
    this.log = this.store.openOrCreate(ID, this.config);
    return this;
  }

  async restart(how: 'clean' | 'crash' | 'power cut', meanwhile?: () => unknown): Promise<void> {
    if (how === 'clean') await this.done(this.store.close(7));
    if (how === 'power cut') this.disk.cutPower();
    else this.disk.crashProcess();
    await meanwhile?.();
    await this.open();
    this.#checkVouching();
  }

  /** Nobody looks into a folder that the store vouches for. */
  #checkVouching(): void {
    const folder = basename(FOLDER);
    const exists = this.disk.list(dirname(FOLDER)).some(({ name }) => name === folder);
    if (exists && this.store.lacksDamagedFiles(folder) && this.files('.damaged').length > 0)
      throw new Error('the store overlooks a .damaged file');
  }

  /** Finds all damage, and repairs it from the other logs as replication would. */
  async mend(others: readonly Bench[] = [], durability = { minIsr: 1, syncsEachWrite: false }): Promise<void> {
    const source = async (wanted: WantedCopy) => {
      const answers = await Promise.all(others.map((other) => other.log.copy(wanted)));
      return judgeRepair(
        wanted,
        answers.map((answer) => ({ answer, completeness: 'remembered' as const })),
        { completeness: 'remembered', ...durability },
      );
    };
    for (let round = 0; round < 100; round++) {
      if (!this.log.failed) await this.records();
      if (this.log.needsRepair) await this.done(this.log.repair(source));
      else if (!this.log.failed) return;
      else {
        this.log = (await this.done(this.store.reopen(this.log))) ?? this.log;
        this.log.configure(this.config);
      }
    }
    throw new Error(`the log is never mended: ${this.causes.at(-1)}`);
  }

  /** Lets time pass until the work is done. */
  async done<Value>(work: Promise<Value>): Promise<Value> {
    let settled = false;
    const settle = () => {
      settled = true;
    };
    work.then(settle, settle);
    if (!(await this.scheduler.run(60_000, () => settled))) throw new Error('the work never ends');
    return work;
  }

  /** Appends and commits one record for each value. */
  fill(count: number, epoch = 0): void {
    for (let index = 0; index < count; index++) {
      const batch = batchOf([`value ${this.log.endOffset}`], { timestampMs: this.scheduler.wallMs });
      const appended = this.log.appendAsLeader(batch, epoch);
      if (!appended.ok) throw new Error(appended.message);
    }
    this.log.raiseHighWatermark(this.log.endOffset);
  }

  async load(read: ColdRead): Promise<void> {
    if (!(await this.done(read.load().endsWithin(50_000)))) throw new Error('the load never ends');
  }

  async offsetAtTime(target: TimeTarget): Promise<number | undefined> {
    const lookup = await this.done(this.log.offsetAtTime(target, 50_000));
    if (lookup.kind === 'timed out') throw new Error('the lookup never ends');
    return lookup.kind === 'found' ? lookup.offset : undefined;
  }

  /** Undefined also at damage that awaits repair. */
  async read(offset: number, limits: object = {}, log = this.log): Promise<Buffer | undefined> {
    for (let waits = 0; ; ) {
      const read = log.read(offset, { endOffset: Infinity, maxBytes: 1 << 20, atLeastOneBatch: true, ...limits });
      if (read.kind === 'cold') {
        await this.load(read);
        if (log.needsRepair && ++waits > 5) return undefined;
      } else if (read.kind !== 'ready') return undefined;
      else {
        const { slice } = read;
        const bytes = Buffer.alloc(slice.length);
        slice.file.read(bytes, slice.position);
        slice.release();
        return bytes;
      }
    }
  }

  async records(log = this.log): Promise<ReadRecord[]> {
    const records: ReadRecord[] = [];
    for (let offset = log.startOffset; ; ) {
      const bytes = await this.read(offset, {}, log);
      if (bytes === undefined) return records;
      records.push(...recordsOf(bytes).filter((record) => record.offset >= offset));
      offset = nextOffsetOf(splitBatches(bytes).at(-1) as Buffer);
    }
  }

  files(suffix: string, folder = FOLDER): string[] {
    return this.disk
      .list(folder)
      .flatMap(({ name }) => (name.endsWith(suffix) ? `${folder}/${name}` : []))
      .sort();
  }
}
