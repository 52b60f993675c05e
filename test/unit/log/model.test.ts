import { expect, test } from 'vitest';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { type ReadRecord, recordsOf } from '../../support/batches.ts';
import { Bench } from './bench.ts';

interface ModelBatch {
  readonly records: ReadRecord[];
  readonly bytes: Buffer;
  readonly producerId: number;
}

const endOf = (batch: ModelBatch | undefined) => (batch?.records.at(-1)?.offset ?? -1) + 1;

/** A log beside its naive twin: an array of batches. */
class Twins {
  readonly bench: Bench;
  batches: ModelBatch[] = [];
  epoch = 0;
  durableOffset = 0;

  constructor(bench: Bench) {
    this.bench = bench;
  }

  readonly steps: Record<string, () => unknown> = {
    append: () => {
      const { dice, log } = this.bench;
      for (let count = dice.int(1, 12); count > 0; count--) {
        if (dice.chance(0.1)) this.epoch += dice.int(1, 2);
        const producerId = dice.int(0, 2);
        const baseSequence = this.batches.flatMap((each) =>
          each.producerId === producerId ? each.records : [],
        ).length;
        const records = Array.from({ length: dice.int(1, 4) }, () => ({
          value: dice.bytes(dice.chance(0.03) ? 700 : dice.int(0, 20)).toString('hex'),
          timestampMs: 10 * this.batches.length + dice.int(0, 60),
        }));
        const bytes = buildBatch({
          records,
          producerId,
          baseSequence,
          compression: dice.pick(['none', 'none', 'gzip']),
        });
        const baseOffset = endOf(this.batches.at(-1));
        expect(log.appendAsLeader(bytes, this.epoch)).toMatchObject({ value: { baseOffset } });
        this.batches.push({ records: recordsOf(bytes), bytes, producerId });
      }
    },
    retry: () => {
      const { dice, log } = this.bench;
      const producerId = dice.int(0, 2);
      const batch = dice.pick(this.batches.filter((each) => each.producerId === producerId).slice(-5));
      if (batch === undefined) return;
      const baseOffset = batch.records[0].offset;
      expect(log.appendAsLeader(Buffer.from(batch.bytes), this.epoch)).toMatchObject({ value: { baseOffset } });
    },
    commit: () => {
      const { dice, log } = this.bench;
      log.raiseHighWatermark(Math.max(log.highWatermark, endOf(dice.pick(this.batches))));
    },
    flush: async () => {
      await this.bench.done(this.bench.log.flush());
      this.durableOffset = endOf(this.batches.at(-1));
      expect(this.bench.log.flushedOffset).toBe(this.durableOffset);
    },
    beginCheckpoint: () => void this.bench.log.checkpoint(),
    wait: () => this.bench.scheduler.run(this.bench.dice.spread(1, 3000)),
    truncate: async () => {
      const { dice, log } = this.bench;
      const offset = dice.int(dice.chance(0.7) ? log.highWatermark : 0, log.endOffset);
      this.batches = this.batches.filter((batch) => endOf(batch) <= offset);
      this.durableOffset = Math.min(this.durableOffset, endOf(this.batches.at(-1)));
      const cut = log.truncateTo(offset);
      expect(log.endOffset).toBe(endOf(this.batches.at(-1)));
      await this.bench.done(cut);
    },
    restart: () => this.bench.restart(this.bench.dice.pick(['clean', 'crash'] as const)),
    cutPower: async () => {
      await this.bench.restart('power cut');
      if (this.bench.log.failed) await this.bench.mend([], { minIsr: 1, syncsEachWrite: true });
      const { log } = this.bench;
      if (log.lacksFirstSegments) await this.bench.done(log.resetTo(0));
      expect(log.endOffset).toBeGreaterThanOrEqual(this.durableOffset);
      this.batches = this.batches.filter((batch) => endOf(batch) <= log.endOffset);
    },
  };

  async compare(): Promise<void> {
    const { bench, batches } = this;
    const { dice, log } = bench;
    const records = batches.flatMap((batch) => batch.records);
    expect([log.endOffset, log.lastEpoch]).toEqual([records.length, records.at(-1)?.leaderEpoch ?? -1]);
    expect(log.sizeBytes).toBe(batches.reduce((sum, { bytes }) => sum + bytes.length, 0));

    const [offset, endOffset, maxBytes] = [
      dice.int(0, records.length),
      dice.int(0, records.length + 5),
      dice.int(0, 900),
    ];
    const wanted = batches
      .filter((batch) => endOf(batch) > offset && endOf(batch) <= endOffset)
      .map(({ bytes }) => bytes);
    const read = (await bench.read(offset, { endOffset, maxBytes })) ?? Buffer.alloc(0);
    expect(read.length).toBeGreaterThanOrEqual(wanted[0]?.length ?? 0);
    expect(read.length).toBeLessThanOrEqual(Math.max(maxBytes, wanted[0]?.length ?? 0));
    expect(recordsOf(read)).toEqual(recordsOf(Buffer.concat(wanted).subarray(0, read.length)));

    const timeMs = dice.int(0, 10 * batches.length + 70);
    const firstAt = (ms: number) => records.find(({ timestampMs }) => timestampMs >= ms)?.offset;
    expect(await bench.offsetAtTime(timeMs)).toBe(firstAt(timeMs));
    const latestMs = Math.max(...records.map(({ timestampMs }) => timestampMs));
    expect(await bench.offsetAtTime('greatest')).toBe(firstAt(latestMs));

    const epoch = dice.int(0, this.epoch + 1);
    expect(log.endOfEpoch(epoch)).toEqual({
      epoch: records.findLast(({ leaderEpoch }) => leaderEpoch <= epoch)?.leaderEpoch ?? epoch,
      endOffset: records.find(({ leaderEpoch }) => leaderEpoch > epoch)?.offset ?? records.length,
    });
  }
}

test.each([...Array(150).keys()])('a log does what an array of batches does, seed %i', async (seed) => {
  const twins = new Twins(await new Bench(seed).open());
  const { bench } = twins;
  const names = [...Object.keys(twins.steps), 'append', 'append', 'commit'];
  for (let step = 0; step < 50; step++) {
    await twins.steps[bench.dice.pick(names)]();
    if (bench.dice.chance(0.4)) await twins.compare();
  }
  expect(await bench.records()).toEqual(twins.batches.flatMap(({ records }) => records));
  expect(bench.failures.filter((cause) => !cause.includes('must end there'))).toEqual([]);
  expect(bench.files('.lost.damaged')).toEqual([]);
});
