import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { framed, KIB, listening, MIB, prefix, record, until } from './loopback.ts';

const noise = randomBytes(2 * MIB);
const bodies = (sizes: number[]) => sizes.map((size, index) => noise.subarray(index, index + size));
const same = (actual: Buffer[], expected: Buffer[]) => framed(...actual).equals(framed(...expected));

describe.each([false, true])('reading (portable: %s)', (portable) => {
  it('delivers interleaved streams whole, however they are cut and paused', async () => {
    const server = await listening({ portable, maxBufferedBytes: 300 * KIB });
    const size = fc.oneof(fc.nat(8), fc.nat(3000), fc.integer({ min: 65_526, max: 65_540 }), fc.nat(400 * KIB));
    const stream = fc.record({
      sizes: fc.array(size, { minLength: 1, maxLength: 12 }),
      cuts: fc.array(fc.oneof(fc.nat(5), fc.nat(150 * KIB)), { maxLength: 15 }),
      pauseEvery: fc.integer({ min: 1, max: 5 }),
    });
    const property = fc.asyncProperty(fc.array(stream, { minLength: 1, maxLength: 4 }), async (streams) => {
      const ends = [];
      for (const plan of streams) ends.push({ ...plan, ...(await server.raw()) });
      await Promise.all(
        ends.map(async ({ sizes, cuts, pauseEvery, socket, link }) => {
          let paused = false;
          let whilePaused = 0;
          const pauseBriefly = async () => {
            paused = true;
            link.pause();
            await nextTurn();
            paused = false;
            link.resume();
          };
          const seen = record(link, (frame) => {
            if (paused) whilePaused++;
            frame.fill(0);
            if (seen.frames.length % pauseEvery === 0) void pauseBriefly();
          });
          let rest = framed(...bodies(sizes));
          for (const cut of cuts) {
            socket.write(rest.subarray(0, cut));
            rest = rest.subarray(cut);
            await (cut % 2 && !paused ? pauseBriefly() : nextTurn());
          }
          socket.end(rest);
          await until(() => seen.closes.length > 0);
          expect(same(seen.frames, bodies(sizes))).toBe(true);
          expect(whilePaused).toBe(0);
        }),
      );
    });
    await fc.assert(property, { numRuns: 60 });
  });

  it('reads the frames of all links into one buffer, unless portable', async () => {
    const server = await listening({ portable });
    const memory = new Set();
    for (let count = 0; count < 3; count++) {
      const { socket, link } = await server.raw();
      const seen = record(link, (frame) => memory.add(frame.buffer));
      socket.write(framed(noise.subarray(0, 8 * KIB)));
      await until(() => seen.frames.length === 1);
    }
    expect(memory.size).toBe(portable ? 3 : 1);
  });

  it('keeps what arrived before attach, the close too', async () => {
    const { socket, link } = await (await listening({ portable })).raw();
    socket.end(framed(...bodies([1, 2])));
    await sleep(20);
    const seen = record(link);
    await until(() => seen.closes.length > 0);
    expect(seen).toMatchObject({ frames: bodies([1, 2]), closes: ['closed by the peer'] });
  });

  it('applies a new handler and a new limit from the next frame', async () => {
    const { socket, link } = await (await listening({ portable })).raw();
    let second: ReturnType<typeof record> | undefined;
    link.maxFrameBytes = 10;
    const first = record(link, () => {
      link.maxFrameBytes = 20;
      second = record(link);
    });
    socket.write(framed(...bodies([10, 20, 21, 1])));
    await until(() => second?.closes.length);
    expect(first).toMatchObject({ frames: bodies([10]), closes: [] });
    expect(second?.frames.map((frame) => frame.length)).toEqual([20]);
    expect(second?.closes).toEqual(['a frame of 21 bytes is above the limit of 20']);
  });

  it('closes on a negative length', async () => {
    const { socket, link } = await (await listening({ portable })).raw();
    const seen = record(link);
    socket.write(prefix(0xffff_ffff));
    await until(() => seen.closes.length > 0);
    expect(seen.closes[0]).toMatch(/above the limit/);
  });

  it.each(['end', 'abort'] as const)('delivers nothing after %s, and reports the close later, once', async (how) => {
    const { socket, link } = await (await listening({ portable })).raw();
    let closesInside = -1;
    const seen = record(link, () => {
      link[how]('enough');
      closesInside = seen.closes.length;
    });
    socket.resume().write(framed(...bodies([1, 2, 3])));
    await until(() => socket.destroyed);
    await sleep(10);
    expect([seen.frames.length, closesInside, seen.closes.length]).toEqual([1, 0, 1]);
  });

  it('pushes back on the sender while paused', async () => {
    const { socket, link } = await (await listening({ portable })).raw();
    link.pause();
    const seen = record(link);
    for (let count = 0; count < 32; count++) socket.write(framed(noise.subarray(0, MIB)));
    await sleep(100);
    expect(seen.frames.length).toBe(0);
    expect(socket.writableLength).toBeGreaterThan(0);
    link.resume();
    await until(() => seen.frames.length === 32);
  });

  async function withSpentBudget(stallMs: number) {
    const server = await listening({ portable, maxBufferedBytes: MIB, stallMs });
    const [staller, waiter] = [await server.raw(), await server.raw()];
    const [stalled, waited] = [record(staller.link), record(waiter.link)];
    staller.socket.write(framed(Buffer.from('first'), noise.subarray(0, MIB)).subarray(0, 1000));
    await until(() => stalled.frames.length === 1);
    waiter.socket.write(framed(noise.subarray(0, MIB)));
    return { server, staller, stalled, waited };
  }

  it('makes only large frames of the same listener wait for the budget', async () => {
    const { server, staller, waited } = await withSpentBudget(60_000);
    const small = await server.pair();
    const peer = await (await listening({}, server.network)).pair();
    const others = [record(small.link), record(small.dialled), record(peer.link)];
    small.dialled.send([noise.subarray(0, 64 * KIB)]);
    small.link.send([noise]);
    peer.dialled.send([noise]);
    await until(() => others.every(({ frames }) => frames.length === 1));
    expect(waited.frames.length).toBe(0);
    staller.socket.destroy();
    await until(() => waited.frames.length === 1);
  });

  it('closes a link that stalls in a frame while another waits', async () => {
    const { stalled, waited } = await withSpentBudget(30);
    await until(() => waited.frames.length === 1);
    expect(stalled.closes).toEqual([expect.stringMatching(/stalled/)]);
    expect(waited.closes).toEqual([]);
  });
});
