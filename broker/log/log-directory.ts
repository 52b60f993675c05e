import type { Disk } from '../host/disk.ts';
import { inParallel } from '../host/in-parallel.ts';
import { randomId } from '../host/random.ts';
import type { Job, Work } from '../host/scheduler.ts';
import { compareTexts, mapped, sorted } from '../host/slices.ts';
import { ArrivalMemory } from './arrivals/arrival-memory.ts';
import { DirectorySync } from './files/directory-sync.ts';
import { DiskQueue } from './files/disk-queue.ts';
import { DiskSpace } from './files/disk-space.ts';
import { ASIDE_PREFIX } from './files/file-names.ts';
import { readDescription } from './files/log-description.ts';
import { LogFiles } from './files/log-files.ts';
import { OpenFiles } from './files/open-files.ts';
import type { Log, LogConfig, LogId, LogOwner, LogStore } from './log.ts';
import { LogContent } from './log-content.ts';
import { Pace } from './pace.ts';
import { type LogEvents, PartitionLog } from './partition-log.ts';
import { ProducerBudget, type ProducerLimit } from './producers/producer-budget.ts';
import { ProducerMemory } from './producers/producer-memory.ts';
import { markBoot, mayHaveRebooted } from './recovery/boot-marker.ts';
import { readCheckpoint } from './recovery/checkpoint-file.ts';
import { CheckpointRounds } from './recovery/checkpoint-rounds.ts';
import { CLOSING, holdsAllOf, readCleanMarker, removeCleanMarker, writeCleanMarker } from './recovery/clean-marker.ts';
import { RECOVERING, recover } from './recovery/recovery.ts';
import type { RecoveryCause } from './recovery/recovery-cause.ts';
import { Scanner } from './segments/batch-scan.ts';
import { IndexMemory } from './segments/index-memory.ts';
import { CacheAge } from './segments/warm-ranges.ts';
import { Housekeeping, type HousekeepingOptions } from './upkeep/housekeeping.ts';
import { WriteBehind } from './upkeep/write-behind.ts';
import type { Volume } from './volume.ts';

const PARALLEL_LOGS = 8;
const DELETED_PREFIX = '.deleted-';
const FLUSHING: Work = { name: 'log flushes', priority: 'cluster' };
const CHANGING: Work = { name: 'log changes', priority: 'cluster' };

export interface LogStoreOptions extends HousekeepingOptions {
  readonly directory: string;
  readonly format: Volume['format'];
  readonly maxOpenFiles: number;
  readonly producerLimit?: ProducerLimit;
  readonly reservedBytes: number;
  readonly writeBehindBytes: number;
  readonly backgroundPercent: number;
  /** About how much the page cache holds for this broker. */
  readonly cacheBytes: number;
}

/** Recovers every log. Rejects if the directory cannot be used, or a later release wrote it. */
export async function openLogStore(host: Volume['host'], options: LogStoreOptions): Promise<LogStore> {
  const store = new LogDirectory(host, options);
  try {
    await store.open();
  } catch (error) {
    await store.abandon();
    throw error;
  }
  return store;
}

class LogDirectory implements LogStore {
  cleanShutdownEpoch: number | undefined;
  readonly #volume: Volume;
  readonly #logs = new Map<string, PartitionLog>();
  /** Null for a directory that names no topic id. */
  readonly #byPath = new Map<string, PartitionLog | null>();
  readonly #setAside = new Set<PartitionLog>();
  readonly #stateTopics: readonly string[];
  readonly #stateLogIds = new Map<string, LogId>();
  readonly #housekeeping: Housekeeping;
  #owner: LogOwner | undefined;
  #described: Promise<unknown> = Promise.resolve();
  #removals: Promise<void> = Promise.resolve();

  constructor(host: Volume['host'], options: LogStoreOptions) {
    const { directory } = options;
    const openFiles = new OpenFiles(host.disk, host.descriptors.accounts.files, options.maxOpenFiles);
    const producerMemory = new ProducerMemory(host, directory);
    this.#volume = {
      host,
      directory,
      format: options.format,
      openFiles,
      queues: {
        flushes: new DiskQueue(host, openFiles, FLUSHING, 1),
        // A checkpoint writes up to three indexes at once.
        changes: new DiskQueue(host, openFiles, CHANGING, 3),
      },
      directorySync: new DirectorySync(host.disk, directory),
      scanner: new Scanner(),
      indexMemory: new IndexMemory(host.memory.accounts.indexes),
      arrivalMemory: new ArrivalMemory(host.memory.accounts.caches),
      cacheAge: new CacheAge(options.cacheBytes, host.clock.nowMs()),
      space: new DiskSpace(host, directory, options.reservedBytes),
      checkpoints: new CheckpointRounds(host.scheduler),
      pace: new Pace(host.clock, options.backgroundPercent),
      writeBehind: new WriteBehind(options.writeBehindBytes),
      mayHaveRebooted: true,
      damageCounts: { repairedRanges: 0, setAside: 0 },
      homesWithDamagedFiles: new WeakSet(),
      producerMemory,
      producerBudget:
        options.producerLimit &&
        new ProducerBudget(options.producerLimit, host, producerMemory, () =>
          [...this.#logs.values()].map((log) => log.producerStates),
        ),
    };
    const logs = {
      all: () => this.#logs.values(),
      inUse: ({ topicId, partition }: LogId) => {
        const log = this.get(topicId, partition);
        return log === undefined || this.#setAside.has(log) ? undefined : log;
      },
    };
    this.#stateTopics = options.stateTopics ?? [];
    this.#housekeeping = new Housekeeping(this.#volume, options, logs, this.#stateLogIds);
  }

  get hasSpace(): boolean {
    return this.#volume.space.hasSpace;
  }

  get oldestDiskCall(): object | undefined {
    return this.#volume.openFiles.pendingCalls.oldest;
  }

  get pace(): Pace {
    return this.#volume.pace;
  }

  get repairedRanges(): number {
    return this.#volume.damageCounts.repairedRanges;
  }

  get setAsideCount(): number {
    return this.#volume.damageCounts.setAside;
  }

  async open(): Promise<void> {
    const { host, directory, space } = this.#volume;
    host.disk.makeDirectory(directory);
    const marker = await host.scheduler.run(RECOVERING, readCleanMarker(host.disk, directory));
    await this.#volume.producerMemory.removeFile();
    this.#volume.mayHaveRebooted = marker === undefined && mayHaveRebooted(host.disk, directory);
    const names = await host.scheduler.run(RECOVERING, foldersIn(host.disk, directory));
    const failures: unknown[] = [];
    await inParallel(names, PARALLEL_LOGS, async (name) => {
      if (host.scheduler.isSpent) await host.scheduler.wait(RECOVERING);
      if (failures.length > 0) return;
      if (name.startsWith(DELETED_PREFIX) && !/-\d+$/.test(name)) this.#removeInBackground(`${directory}/${name}`);
      else await this.#openFound(name, marker === undefined ? 'crash' : 'clean').catch((error) => failures.push(error));
    });
    // Not sooner, or recoveries would go on writing after the broker has let go of the directory.
    if (failures.length > 0) throw failures[0];
    const find = (topicId: string, partition: number): Log | undefined => this.get(topicId, partition);
    const isClean = marker !== undefined && (await host.scheduler.run(RECOVERING, holdsAllOf(marker, find)));
    this.cleanShutdownEpoch = isClean ? marker.brokerEpoch : undefined;
    // Only now, so that a start that is refused leaves the marker to the release that wrote it.
    await removeCleanMarker(host.disk, directory);
    await space.measure();
    if (space.hasSpace && this.logs().every((log) => !log.failed)) markBoot(host.disk, directory);
    this.#housekeeping.start();
  }

  /** After a failed `open`: closes the files, and writes nothing. */
  async abandon(): Promise<void> {
    await Promise.all([...this.#logs.values()].map((log) => log.close()));
    await this.#volume.producerMemory.removeFile();
    this.#volume.openFiles.stopGivingWay();
  }

  attach(owner: LogOwner): void {
    this.#owner = owner;
  }

  logs(): PartitionLog[] {
    return [...this.#logs.values()].filter((log) => !this.#setAside.has(log));
  }

  get(topicId: string, partition: number): PartitionLog | undefined {
    return this.#logs.get(keyOf({ topicId, partition }));
  }

  namesakeOf(id: LogId): Log | undefined {
    const log = this.#byPath.get(this.#pathOf(id));
    return log && log.id.topicId !== id.topicId ? log : undefined;
  }

  openOrCreate(id: LogId, config: LogConfig): Log {
    const path = this.#pathOf(id);
    const log =
      this.#logs.get(keyOf(id)) ??
      this.#newLog(id, this.#filesAt(path, id, false), new LogContent(this.#volume.producerMemory));
    log.assignTo(id, config);
    if (this.#stateTopics.includes(id.topic)) this.#stateLogIds.set(`${id.topic}-${id.partition}`, id);
    this.#setAside.delete(log);
    this.#logs.set(keyOf(id), log);
    try {
      this.#place(log, path);
    } catch (error) {
      log.tasks.fail(error);
    }
    return log;
  }

  async reopen({ id }: Log): Promise<Log | undefined> {
    const failed = this.#logs.get(keyOf(id));
    const cause = failed?.recoveryCause;
    if (failed === undefined || cause === undefined) return failed;
    await failed.close();
    const { path } = failed.files.home;
    try {
      if (this.#logs.get(keyOf(id)) !== failed) return undefined;
      this.#place(failed, path);
      if (!failed.files.exists) failed.files.writeIdentity();
      // The same home, so that the recovery follows if the log is deleted or set aside meanwhile.
      const files = new LogFiles(failed.files.home, id.topicId, true);
      const { disk, scheduler } = this.#volume.host;
      const checkpoint = await scheduler.run(RECOVERING, readCheckpoint(disk, files.home));
      const content = await recover(files, checkpoint, cause, failed.doubt);
      const log = this.#newLog(id, files, content);
      if (this.#logs.get(keyOf(id)) !== failed || !this.#housekeeping.isRunning) return void (await log.close());
      this.#logs.set(keyOf(id), log);
      this.#byPath.set(files.home.path, log);
      return log;
    } catch (error) {
      this.#volume.host.logger.warn({ path, cause: String(error) }, 'cannot reopen a log');
      return undefined;
    }
  }

  async delete(topicId: string, partition: number): Promise<boolean> {
    const { host, directory } = this.#volume;
    const log = this.get(topicId, partition);
    try {
      if (log !== undefined) {
        const { path } = log.files.home;
        // Even one without files gives up its path, since a task that has begun may yet make some.
        log.files.moveTo(`${directory}/${DELETED_PREFIX}${log.files.exists ? randomId(host.random) : 'empty'}.log`);
        if (this.#byPath.get(path) === log) this.#byPath.delete(path);
        this.#logs.delete(keyOf(log.id));
        this.#setAside.delete(log);
        const closed = log.close();
        if (log.files.exists) this.#removeInBackground(log.files.home.path, closed);
      }
      await this.#volume.directorySync.sync();
      return true;
    } catch (error) {
      host.logger.warn({ topicId, partition, cause: String(error) }, 'cannot delete a log');
      return false;
    }
  }

  setAside({ id }: Log): void {
    const log = this.#logs.get(keyOf(id));
    if (log === undefined || this.#setAside.has(log)) return;
    this.#setAside.add(log);
    log.configure(undefined);
    if (!log.files.exists) return;
    this.#volume.damageCounts.setAside++;
    const fields = { path: log.files.home.path, topicId: id.topicId, sizeBytes: log.sizeBytes };
    this.#volume.host.logger.warn(fields, 'a log belongs to no partition of this broker, and is kept unused');
  }

  setAsideFolders(): string[] {
    const { directory } = this.#volume;
    return [...this.#setAside].flatMap(({ files }) =>
      files.exists ? files.home.path.slice(directory.length + 1) : [],
    );
  }

  lacksDamagedFiles(folder: string): boolean {
    const { directory, homesWithDamagedFiles } = this.#volume;
    const log = this.#byPath.get(`${directory}/${folder}`);
    return log ? !log.failed && !homesWithDamagedFiles.has(log.files.home) : false;
  }

  async deleteSetAside(folder: string): Promise<boolean> {
    const { host, directory } = this.#volume;
    const path = `${directory}/${folder}`;
    const log = this.#byPath.get(path);
    if (log) return this.#setAside.has(log) && this.delete(log.id.topicId, log.id.partition);
    if (!folder.startsWith(ASIDE_PREFIX) || folder.includes('/')) return false;
    this.#byPath.delete(path);
    return host.disk.remove(path).then(
      () => true,
      () => false,
    );
  }

  async close(brokerEpoch: number | undefined): Promise<void> {
    const { host } = this.#volume;
    this.#housekeeping.stop();
    const logs = [...this.#logs.values()];
    await inParallel(logs, PARALLEL_LOGS, async (log) => {
      if (host.scheduler.isSpent) await host.scheduler.wait(CLOSING);
      await log.shutDown();
    });
    this.#volume.openFiles.stopGivingWay();
    await this.#volume.producerMemory.removeFile();
    const inUse = this.logs();
    if (brokerEpoch === undefined || inUse.some((log) => log.failed)) return;
    await writeCleanMarker(this.#volume, brokerEpoch, inUse).catch((error) =>
      host.logger.warn({ cause: String(error) }, 'cannot mark the shutdown as clean'),
    );
  }

  async #openFound(name: string, cause: RecoveryCause): Promise<void> {
    const { host, directory } = this.#volume;
    const path = `${directory}/${name}`;
    const [, topic, digits] = /^(.+)-(\d{1,9})$/.exec(name) ?? [];
    if (topic === undefined) return;
    // In the order of the names, which decides between two folders that claim the same partition.
    const description = this.#described.then(() => host.scheduler.run(RECOVERING, readDescription(host.disk, path)));
    this.#described = description.catch(() => undefined);
    const { checkpoint, named, readError } = await description;
    // Only the checkpoint has a CRC.
    const id = { topicId: checkpoint?.topicId ?? named ?? '', topic, partition: Number(digits) };
    this.#byPath.set(path, null);
    if (id.topicId === '' || this.#logs.has(keyOf(id))) {
      host.logger.warn({ path }, "a directory names no topic id, or another's, and is left unused");
      return;
    }
    const files = this.#filesAt(path, id, true);
    // It stands in until the real one is recovered, and stays if that fails.
    const standIn = this.#newLog(id, files, new LogContent(this.#volume.producerMemory));
    let log = standIn;
    this.#logs.set(keyOf(id), log);
    try {
      if (readError !== undefined) throw readError;
      if (named !== id.topicId) files.writeIdentity();
      log = this.#newLog(id, files, await recover(files, checkpoint, cause));
      // It has the same files, and would in time write the checkpoint of an empty log over the real one.
      standIn.tasks.close();
    } catch (error) {
      log.tasks.fail(error);
    }
    this.#logs.set(keyOf(id), log);
    this.#byPath.set(path, log);
  }

  /** Gives the path to the log, after moving aside what is there. */
  #place(log: PartitionLog, path: string): void {
    const { host, directory } = this.#volume;
    const occupant = this.#byPath.get(path);
    if (occupant === log) return;
    if (occupant !== undefined) {
      const aside = `${directory}/${ASIDE_PREFIX}${randomId(host.random)}-${log.id.partition}`;
      if (occupant === null) host.disk.rename(path, aside);
      else occupant.files.moveTo(aside);
      this.#volume.damageCounts.setAside++;
      this.#byPath.set(aside, occupant);
      this.#byPath.delete(path);
      host.logger.warn({ from: path, to: aside }, 'moved aside the log of an earlier topic of the same name');
    }
    const former = log.files.home.path;
    log.files.moveTo(path);
    this.#byPath.delete(former);
    this.#byPath.set(path, log);
  }

  #pathOf({ topic, partition }: LogId): string {
    return `${this.#volume.directory}/${topic}-${partition}`;
  }

  #filesAt(path: string, id: LogId, exists: boolean): LogFiles {
    return new LogFiles({ volume: this.#volume, path }, id.topicId, exists);
  }

  #newLog(id: LogId, files: LogFiles, content: LogContent): PartitionLog {
    return new PartitionLog(id, files, content, this.#events);
  }

  readonly #events: LogEvents = {
    onFailure: (log, cause): void => {
      const { clock, logger } = this.#volume.host;
      logger.error({ path: log.files.home.path, cause }, 'a log has failed');
      clock.soon(() => this.#owner?.onFailure(log, cause));
    },
    onDamage: (log): void => this.#volume.host.clock.soon(() => this.#owner?.onDamage(log)),
    mayExpire: (log): boolean => this.#owner?.mayExpire(log) ?? true,
  };

  #removeInBackground(path: string, idle?: Promise<void>): void {
    const { disk, logger } = this.#volume.host;
    this.#removals = this.#removals
      .then(() => idle)
      .then(() => disk.remove(path))
      .catch((error) => logger.warn({ path, cause: String(error) }, 'cannot remove the files of a deleted log'));
  }
}

function* foldersIn(disk: Disk, directory: string): Job<string[]> {
  const names = yield* mapped(disk.listLazily(directory), ({ name, isDirectory }) => (isDirectory ? name : undefined));
  return yield* sorted(names, compareTexts);
}

function keyOf({ topicId, partition }: Pick<LogId, 'topicId' | 'partition'>): string {
  return `${topicId}/${partition}`;
}
