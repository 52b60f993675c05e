import { once } from 'node:events';
import { Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { type Addon, addon } from '../../../broker/addon/addon.ts';
import { framed, KIB, listening, MIB, randomFile, record, type TestSlice, until } from './loopback.ts';

describe.each([false, true])('sending (portable: %s)', (portable) => {
  it('sends any mix of buffers and slices in order, and releases every slice', async () => {
    const server = await listening({ portable });
    const { content, slice } = randomFile(4 * MIB);
    const length = fc.oneof(fc.nat(8), fc.nat(40 * KIB), fc.nat(3 * MIB));
    const part = fc.record({ fromFile: fc.boolean(), position: fc.nat(MIB), length });
    const plans = fc.array(fc.array(part, { maxLength: 5 }), { minLength: 1, maxLength: 8 });
    const bytesOf = (of: { position: number; length: number }) =>
      content.subarray(of.position, of.position + of.length);
    const property = fc.asyncProperty(plans, async (frames) => {
      const { socket, link } = await server.raw();
      const slices: TestSlice[] = [];
      for (const frame of frames) {
        const parts = frame.map((each) => (each.fromFile ? slice(each.position, each.length) : bytesOf(each)));
        slices.push(...parts.filter((each): each is TestSlice => !Buffer.isBuffer(each)));
        link.send(parts);
        if (frame.length % 2) await nextTurn();
      }
      link.end();
      const expected = framed(...frames.map((frame) => Buffer.concat(frame.map(bytesOf))));
      expect((await buffer(socket)).equals(expected)).toBe(true);
      expect(slices.every(({ released }) => released)).toBe(true);
    });
    await fc.assert(property, { numRuns: 25 });
  });

  it('reads a large slice into memory only if portable', async () => {
    const { dialled, link } = await (await listening({ portable })).pair();
    const { content, slice, counts } = randomFile(8 * MIB);
    const seen = record(dialled);
    const sent = slice(0, 8 * MIB);
    link.send([sent]);
    await until(() => seen.frames.length === 1 && sent.released);
    expect(seen.frames[0]?.equals(content)).toBe(true);
    if (portable) expect(counts.readBytes).toBe(8 * MIB);
    else expect(counts.readBytes).toBeLessThan(MIB);
  });

  it('joins the sends of a turn and of its promises in one write', async () => {
    const { dialled, link } = await (await listening({ portable })).pair();
    const seen = record(dialled);
    const write = vi.spyOn(Socket.prototype, 'write');
    const send = vi.spyOn(addon as Addon, 'send');
    onTestFinished(() => void vi.restoreAllMocks());
    for (let count = 0; count < 10; count++) await Promise.resolve(link.send([Buffer.of(count)]));
    await until(() => seen.frames.length === 10);
    expect([write.mock.calls.length, send.mock.calls.length]).toEqual(portable ? [1, 0] : [0, 1]);
  });

  it('is congested until a slow peer has read', async () => {
    const { socket, link } = await (await listening({ portable })).raw();
    const seen = record(link);
    link.send([Buffer.alloc(32 * MIB)]);
    await sleep(30);
    expect([link.congested, seen.drains]).toEqual([true, 0]);
    socket.resume();
    await until(() => seen.drains > 0);
    expect([link.congested, seen.drains]).toEqual([false, 1]);
  });

  it('holds back only the slow links when too much waits in all', async () => {
    const server = await listening({ portable, maxBufferedBytes: MIB });
    const [hog, slow, quick] = [await server.raw(), await server.raw(), await server.raw()];
    hog.link.send([Buffer.alloc(32 * MIB)]);
    for (let count = 0; count < 1000 && !slow.link.congested; count++) {
      slow.link.send([Buffer.alloc(64 * KIB)]);
      await nextTurn();
    }
    quick.link.send([Buffer.alloc(100)]);
    expect([slow.link.congested, quick.link.congested]).toEqual([true, false]);
  });

  it('never sends the new bytes of a slice that is revoked on its way', async () => {
    const { socket, link } = await (await listening({ portable })).raw();
    const { content, slice, real } = randomFile(32 * MIB);
    const seen = record(link);
    const sent = slice(0, 32 * MIB);
    link.send([sent]);
    await sleep(30);
    sent.revoke();
    expect([sent.released, seen.closes]).toEqual([true, []]);
    // The start has reached the peer's kernel, which on one host shares the file's pages.
    real.write(Buffer.alloc(31 * MIB), MIB);
    const chunks: Buffer[] = [];
    await new Promise((resolve) =>
      socket
        .on('data', (chunk) => chunks.push(chunk))
        .once('close', resolve)
        .resume(),
    );
    const received = Buffer.concat(chunks).subarray(4);
    expect(received.length).toBeLessThan(content.length);
    expect(received.equals(content.subarray(0, received.length))).toBe(true);
    expect(seen.closes).toEqual([expect.stringMatching(/the log changed/)]);
  });

  it('closes rather than send a slice that was revoked before, or that the file lacks', async () => {
    const server = await listening({ portable });
    const { slice } = randomFile(100 * KIB);
    const revoked = slice(0, 10);
    revoked.revoke();
    for (const bad of [revoked, slice(0, 200 * KIB), slice(100 * KIB, 1)]) {
      const { dialled, link } = await server.pair();
      const [far, near] = [record(dialled), record(link)];
      link.send([bad]);
      await until(() => far.closes.length > 0);
      expect([far.frames, near.closes.length, bad.released]).toEqual([[], 1, true]);
    }
  });

  it('releases slices when the peer goes away, and those sent afterwards', async () => {
    const { socket, link } = await (await listening({ portable })).raw();
    const { slice } = randomFile(16 * MIB);
    const seen = record(link);
    const slices = [slice(0, 16 * MIB), slice(0, 10), slice(0, MIB)];
    link.send(slices.slice(0, 2));
    await sleep(10);
    socket.destroy();
    await until(() => seen.closes.length > 0);
    link.send(slices.slice(2));
    expect(slices.map(({ released }) => released)).toEqual([true, true, true]);
  });

  it('gets its last frame to a peer that is still sending', async () => {
    const { socket, link } = await (await listening({ portable })).raw();
    const last = Buffer.alloc(MIB, 7);
    link.send([last]);
    link.end();
    if (!socket.write(Buffer.alloc(16 * MIB))) await once(socket, 'drain');
    expect((await buffer(socket)).equals(framed(last))).toBe(true);
  });
});

describe('a slice that went by sendfile', () => {
  it('is held while the kernel has it, and revoking it then drops what is unsent', async () => {
    const { socket, link } = await (await listening({})).raw();
    const { slice } = randomFile(MIB);
    const slices = Array.from({ length: 16 }, (_, index) => slice(index * 64 * KIB, 64 * KIB));
    for (const each of slices) link.send([each]);
    await until(() => slices[0]?.released);
    const held = slices.find(({ released }) => !released);
    expect(held).toBeDefined();
    held?.revoke();
    let receivedBytes = 0;
    socket.on('data', (chunk) => {
      receivedBytes += chunk.length;
    });
    await new Promise((resolve) => socket.once('close', resolve).resume());
    expect(receivedBytes).toBeLessThan((slices.indexOf(held as TestSlice) + 1) * (64 * KIB + 4));
  });

  it('costs no link if it is revoked after it arrived', async () => {
    const { dialled, link } = await (await listening({})).pair();
    const sent = randomFile(64 * KIB).slice(0, 64 * KIB);
    const far = record(dialled, () => dialled.send([]));
    const near = record(link, () => {
      sent.revoke();
      if (near.frames.length === 1) link.send([]);
    });
    link.send([sent]);
    await until(() => far.frames.length === 2 || far.closes.length > 0);
    expect([near.closes, sent.released]).toEqual([[], true]);
  });
});
