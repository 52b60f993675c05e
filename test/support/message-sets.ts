// Message format v1, written and read apart from the broker's own code for it.
import { crc32 } from '@node-rs/crc32';
import { COMPRESSIONS, type Compression, compress } from '../../broker/protocol/records/compression.ts';

export interface OldMessage {
  readonly offset?: number;
  readonly timestampMs?: number;
  readonly key?: string | null;
  readonly value: Buffer | string | null;
  readonly attributes?: number;
  readonly magic?: number;
}

function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value | 0);
  return bytes;
}

function int64(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes;
}

function field(content: Buffer | string | null): Buffer[] {
  return content === null ? [int32(-1)] : [int32(Buffer.byteLength(content)), Buffer.from(content)];
}

export function messageSet(messages: readonly OldMessage[], compression: Compression = 'none'): Buffer {
  if (compression !== 'none') {
    const value = compress(compression, messageSet(messages));
    return messageSet([{ value, attributes: COMPRESSIONS.indexOf(compression), offset: messages.length - 1 }]);
  }
  return Buffer.concat(
    messages.flatMap(({ offset, timestampMs = -1, key = null, value, attributes = 0, magic = 1 }, index) => {
      const time = magic === 0 ? [] : [int64(timestampMs)];
      const body = Buffer.concat([Buffer.of(magic, attributes), ...time, ...field(key), ...field(value)]);
      return [int64(offset ?? index), int32(4 + body.length), int32(crc32(body)), body];
    }),
  );
}

/** Throws unless the bytes are whole messages of format v1 with valid CRCs. */
export function readMessageSet(set: Buffer): OldMessage[] {
  const messages: OldMessage[] = [];
  let at = 0;
  const text = () => {
    const length = set.readInt32BE(at);
    at += 4 + Math.max(0, length);
    return length < 0 ? null : set.toString('utf8', at - length, at);
  };
  while (at < set.length) {
    const start = at;
    at += 26;
    const [offset, timestampMs] = [0, 18].map((place) => Number(set.readBigInt64BE(start + place)));
    messages.push({ offset, timestampMs, attributes: set.readInt8(start + 17), key: text(), value: text() });
    const isValid = set[start + 16] === 1 && set.readUInt32BE(start + 12) === crc32(set.subarray(start + 16, at));
    if (!isValid || set.readInt32BE(start + 8) !== at - start - 12) throw new Error(`bad message at byte ${start}`);
  }
  return messages;
}
