import type { FramePart } from '../../host/network.ts';
import { MAX_STRING_BYTES, WireError } from './reader.ts';
import { INT64_MAX } from './schema.ts';

const FIRST_CHUNK_BYTES = 256;
const MAX_CHUNK_BYTES = 64 * 1024;

/** Writes Kafka's primitive types as the parts of one frame. Records become parts of their own and are not copied. */
export class Writer {
  readonly #parts: FramePart[] = [];
  #chunk = Buffer.allocUnsafe(FIRST_CHUNK_BYTES);
  /** The bytes of the chunk from `#start` to `#end` are written and not yet a part. */
  #start = 0;
  #end = 0;

  bool(value: boolean): void {
    this.int8(value ? 1 : 0);
  }

  int8(value: number): void {
    const at = this.#reserve(1);
    this.#chunk.writeInt8(value, at);
  }

  int16(value: number): void {
    const at = this.#reserve(2);
    this.#chunk.writeInt16BE(value, at);
  }

  uint16(value: number): void {
    const at = this.#reserve(2);
    this.#chunk.writeUInt16BE(value, at);
  }

  int32(value: number): void {
    const at = this.#reserve(4);
    this.#chunk.writeInt32BE(value, at);
  }

  int64(value: number): void {
    const at = this.#reserve(8);
    const saturated = value >= INT64_MAX;
    this.#chunk.writeInt32BE(saturated ? 0x7fff_ffff : Math.floor(value / 2 ** 32), at);
    this.#chunk.writeInt32BE(saturated ? -1 : value | 0, at + 4);
  }

  float64(value: number): void {
    const at = this.#reserve(8);
    this.#chunk.writeDoubleBE(value, at);
  }

  uuid(value: string): void {
    const at = this.#reserve(16);
    // A short id would leave whatever the chunk held before in the frame.
    if (this.#chunk.write(value, at, 16, 'base64url') !== 16) throw new WireError(`"${value}" is not a UUID`);
  }

  varint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) this.int8(rest | ~0x7f);
    this.int8(rest);
  }

  /** The length of an array or of records. */
  length(length: number, flexible: boolean): void {
    if (flexible) this.varint(length + 1);
    else this.int32(length);
  }

  string(value: string | null, flexible: boolean): void {
    const length = value === null ? -1 : Buffer.byteLength(value);
    if (length > MAX_STRING_BYTES) throw new WireError(`a string of ${length} bytes exceeds ${MAX_STRING_BYTES}`);
    if (flexible) this.varint(length + 1);
    else this.int16(length);
    if (value === null) return;
    const at = this.#reserve(length);
    this.#chunk.write(value, at, length);
  }

  records(value: FramePart | null, flexible: boolean): void {
    this.length(value === null ? -1 : value.length, flexible);
    if (value === null || (value.length === 0 && Buffer.isBuffer(value))) return;
    this.#cut();
    this.#parts.push(value);
  }

  /** A tagged field states its size first, so its value is written aside. */
  taggedField(tag: number, write: (writer: Writer) => void): void {
    const aside = new Writer();
    write(aside);
    const bytes = Buffer.concat(aside.finish() as Buffer[]);
    this.varint(tag);
    this.varint(bytes.length);
    const at = this.#reserve(bytes.length);
    bytes.copy(this.#chunk, at);
  }

  required<Value>(value: Value | null, name: string): Value {
    if (value === null) throw new WireError(`${name} may not be null in this version`);
    return value;
  }

  finish(): FramePart[] {
    this.#cut();
    return this.#parts;
  }

  #cut(): void {
    if (this.#end > this.#start) this.#parts.push(this.#chunk.subarray(this.#start, this.#end));
    this.#start = this.#end;
  }

  /** May replace the chunk, so call it before reading `#chunk`. */
  #reserve(length: number): number {
    if (this.#end + length > this.#chunk.length) {
      this.#cut();
      this.#chunk = Buffer.allocUnsafe(Math.max(length, Math.min(this.#chunk.length * 4, MAX_CHUNK_BYTES)));
      this.#start = this.#end = 0;
    }
    this.#end += length;
    return this.#end - length;
  }
}
