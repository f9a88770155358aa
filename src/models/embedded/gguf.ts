// Writes the GGUF format, version 3.

/** Whole numbers, floats and lists of small whole numbers have types of their own. */
export type Value = string | boolean | number | { float: number } | string[] | Int32Array;

export interface TensorInfo {
  name: string;
  /** Outermost first. */
  shape: number[];
  quantised: boolean;
}

const TYPE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPE = { f32: 0, q8_0: 8 };
const ALIGNMENT = 32;
export const BLOCK = 32;
const BLOCK_BYTES = 2 + BLOCK;

export function header(metadata: Record<string, Value | undefined>, tensors: TensorInfo[]): Buffer {
  const entries = Object.entries(metadata).flatMap(([key, value]) => (value === undefined ? [] : [{ key, value }]));
  const parts = [Buffer.from("GGUF"), uint32(3), uint64(tensors.length), uint64(entries.length)];
  for (const { key, value } of entries) parts.push(text(key), encode(value));
  let offset = 0;
  for (const { name, shape, quantised } of tensors) {
    const type = quantised ? TENSOR_TYPE.q8_0 : TENSOR_TYPE.f32;
    parts.push(text(name), uint32(shape.length), ...shape.toReversed().map(uint64), uint32(type), uint64(offset));
    const count = shape.reduce((product, size) => product * size);
    offset += quantised ? (count / BLOCK) * BLOCK_BYTES : count * 4;
    offset += padding(offset).length;
  }
  const bytes = Buffer.concat(parts);
  return Buffer.concat([bytes, padding(bytes.length)]);
}

/** What must follow `length` bytes of header or tensor. */
export function padding(length: number): Buffer {
  return Buffer.alloc((ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT);
}

/** Q8_0: each block of 32 values is a half-precision scale and 32 signed bytes. */
export function quantise(values: Float32Array): Uint8Array {
  const blocks = new ArrayBuffer((values.length / BLOCK) * BLOCK_BYTES);
  const [scales, steps] = [new Uint16Array(blocks), new Int8Array(blocks)];
  for (let from = 0, to = 0; from < values.length; from += BLOCK, to += BLOCK_BYTES) {
    let largest = 0;
    for (let at = from; at < from + BLOCK; at++) {
      const size = Math.abs(values[at] as number);
      if (size > largest) largest = size;
    }
    scales[to / 2] = toHalf(largest / 127);
    const factor = largest && 127 / largest;
    // Shifted to be positive, so that truncation rounds: Math.round is several times slower.
    for (let at = 0; at < BLOCK; at++)
      steps[to + 2 + at] = (((values[from + at] as number) * factor + 128.5) | 0) - 128;
  }
  return new Uint8Array(blocks);
}

const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);

/** The bits of the half-precision number nearest to `value`, which is not negative. */
function toHalf(value: number): number {
  if (value < 2 ** -14) return Math.round(value * 2 ** 24);
  single[0] = value;
  return (((singleBits[0] as number) + 0x1000) >>> 13) - ((127 - 15) << 10);
}

function encode(value: Value): Buffer {
  const typed = (type: number, ...parts: Uint8Array[]): Buffer => Buffer.concat([uint32(type), ...parts]);
  if (typeof value === "string") return typed(TYPE.string, text(value));
  if (typeof value === "boolean") return typed(TYPE.bool, Uint8Array.of(Number(value)));
  if (typeof value === "number") return typed(TYPE.uint32, uint32(value));
  if ("float" in value) return typed(TYPE.float32, Buffer.from(Float32Array.of(value.float).buffer));
  const [type, items] = Array.isArray(value)
    ? [TYPE.string, Buffer.concat(value.map(text))]
    : [TYPE.int32, Buffer.from(value.buffer)];
  return typed(TYPE.array, uint32(type), uint64(value.length), items);
}

function text(value: string): Buffer {
  return Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]);
}

function uint32(value: number): Buffer {
  return Buffer.from(Uint32Array.of(value).buffer);
}

function uint64(value: number): Buffer {
  return Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
}
