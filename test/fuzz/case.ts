import type { Dice } from '../world/dice.ts';

/** Tries one input, made from the dice alone. Throws on a fault, and else says what the parser made of it. */
export type Target = (dice: Dice) => Verdict | Promise<Verdict>;
export type Verdict = 'accepted' | 'refused';

const EDGE_BYTES = [0, 1, 0x7f, 0x80, 0xfe, 0xff];
const EDGE_INTS = [-(2 ** 31), -2, -1, 0, 1, 2, 0x7fff, 0xffff, 2 ** 24, 2 ** 28, 2 ** 30, 2 ** 31 - 1];
const EDGE_VARINTS = ['ffffffff07', 'feffffff0f', 'ffffffff0f', '8080808002', 'ffffff7f', '808080808000'].map((hex) =>
  Buffer.from(hex, 'hex'),
);

export function several<Item>(dice: Dice, min: number, max: number, make: (index: number) => Item): Item[] {
  return Array.from({ length: dice.int(min, max) }, (_, index) => make(index));
}

export function edgeInt(dice: Dice): number {
  return dice.chance(0.5) ? dice.int(-2, 5) : dice.pick(EDGE_INTS);
}

/** A copy with a few changes from `first` on, of the kinds that make lengths and counts lie. */
export function mutate(dice: Dice, original: Buffer, first = 0): Buffer {
  let bytes: Buffer = Buffer.from(original);
  for (let left = dice.pick([1, 1, 1, 2, 4]); left > 0; left--) {
    bytes = mutateAt(dice, bytes, dice.int(first, Math.max(first, bytes.length - 1)));
  }
  return bytes;
}

function mutateAt(dice: Dice, bytes: Buffer, at: number): Buffer {
  const splice = (removed: number, added: Buffer) =>
    Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
  const int = Buffer.alloc(4);
  int.writeInt32BE(edgeInt(dice));
  return dice.pick([
    () => splice(1, Buffer.of(bytes[at] ^ (1 << dice.int(0, 7)))),
    () => splice(1, Buffer.of(bytes[at] + dice.pick([-2, -1, 1, 2]))),
    () => splice(1, Buffer.of(dice.pick(EDGE_BYTES))),
    () => splice(4, int),
    () => splice(4, int.reverse()),
    () => splice(1, dice.pick(EDGE_VARINTS)),
    () => splice(dice.int(0, 8), dice.bytes(dice.int(0, 8))),
    () => splice(0, bytes.subarray(dice.int(0, at), at)),
    () => bytes.subarray(0, at),
  ])();
}

/** `refusal` is the only error by which the parser may turn its input down. */
export function verdictOf(refusal: new (message: string) => Error, parse: () => unknown): Verdict {
  try {
    return parse() === undefined ? 'refused' : 'accepted';
  } catch (error) {
    if (error instanceof refusal) return 'refused';
    throw error;
  }
}
