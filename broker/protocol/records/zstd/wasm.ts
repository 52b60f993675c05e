// The reference zstd as WebAssembly, for installations without zstd-napi. It always works on the loop.
// The package's own functions start asynchronously and allocate whatever size a frame claims, so this calls the module
// beneath them. That is why its version is pinned.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { type Codec, inGrowingRoom } from './codec.ts';

declare const WebAssembly: {
  Module: new (code: Buffer) => object;
  Instance: new (module: object, imports: object) => object;
};

/** Pointers are offsets in `HEAPU8`, which is replaced when the memory grows. A negative size is an error code. */
interface ZstdModule {
  readonly HEAPU8: Uint8Array;
  instantiateWasm(imports: object, receive: (instance: object) => void): void;
  init(): void;
  _malloc(bytes: number): number;
  _free(pointer: number): void;
  _ZSTD_compressBound(bytes: number): number;
  _ZSTD_compress(target: number, room: number, source: number, bytes: number, level: number): number;
  _ZSTD_decompress(target: number, room: number, source: number, bytes: number): number;
}

const TARGET_TOO_SMALL = -70;

let loaded: ZstdModule | undefined;

function load(): ZstdModule {
  const inPackage = createRequire(createRequire(import.meta.url).resolve('@bokuweb/zstd-wasm'));
  const module: ZstdModule = inPackage('./zstd.js').Module;
  const code = new WebAssembly.Module(readFileSync(inPackage.resolve('./zstd.wasm')));
  module.instantiateWasm = (imports, receive): void => receive(new WebAssembly.Instance(code, imports));
  module.init();
  return module;
}

function library(): ZstdModule {
  loaded ??= load();
  return loaded;
}

/** Undefined if the output needs more than `room`. */
function transform(input: Buffer, room: number, call: (target: number, source: number) => number): Buffer | undefined {
  const source = library()._malloc(input.length + room + 1);
  if (source === 0) throw new Error('zstd is out of memory');
  try {
    const target = source + input.length;
    library().HEAPU8.set(input, source);
    const size = call(target, source);
    if (size === TARGET_TOO_SMALL) return undefined;
    if (size < 0) throw new Error(`zstd error ${-size}`);
    return Buffer.from(library().HEAPU8.subarray(target, target + size));
  } finally {
    library()._free(source);
  }
}

function compress(plain: Buffer, level = 3): Buffer {
  const room = library()._ZSTD_compressBound(plain.length);
  return transform(plain, room, (target, source) =>
    library()._ZSTD_compress(target, room, source, plain.length, level),
  ) as Buffer;
}

function decompress(packed: Buffer, maxBytes: number): Buffer | undefined {
  return inGrowingRoom(maxBytes, (room) =>
    transform(packed, room, (target, source) => library()._ZSTD_decompress(target, room, source, packed.length)),
  );
}

export const portableZstd: Codec = {
  compress,
  compressOffLoop: async (plain, level) => compress(plain, level),
  decompress,
  decompressOffLoop: async (packed, maxBytes) => decompress(packed, maxBytes),
};
