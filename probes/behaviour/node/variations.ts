// Small changes to a call's arguments. Each changes one value and keeps its type, unless it is marked as an edge.
import type { ComparedCall } from "../protocol.ts";
import { isPlainObject } from "./calls.ts";

/** Only the first items of a collection are varied. */
const MAX_ITEMS = 6;
const MAX_DEPTH = 4;

type Constant = string | number;
export type Variation<Value = unknown> = [value: Value, edge?: ComparedCall["edge"]];

/** Stands for a callback that goes wrong, to see whether the error gets out. */
const fail = (): never => {
  throw new RangeError("the callback failed");
};

export function varyArguments(args: unknown[], constants: Constant[]): Variation<unknown[]>[] {
  return args.flatMap((arg, index) => {
    const missing: Variation[] =
      arg === undefined
        ? []
        : [
            [undefined, "missing"],
            [null, "missing"],
          ];
    return [...vary(arg, constants, 0), ...missing].map(
      ([value, edge]): Variation<unknown[]> => [args.with(index, value), edge],
    );
  });
}

function vary(value: unknown, constants: Constant[], depth: number): Variation[] {
  if (typeof value === "function") return [[fail, "missing"]];
  if (typeof value === "boolean") return [[!value]];
  if (typeof value === "number") return numbers(value, constants).map((number) => [number]);
  if (typeof value === "string")
    return strings(value, constants).map((text) => (hasBlank(text) && !hasBlank(value) ? [text, "blank"] : [text]));
  if (depth >= MAX_DEPTH) return [];
  const inner = (item: unknown, put: (item: unknown) => unknown): Variation[] =>
    vary(item, constants, depth + 1).map(([varied, edge]) => [put(varied), edge]);
  if (Array.isArray(value)) {
    const items = value.slice(0, MAX_ITEMS).flatMap((item, index) => inner(item, (to) => value.with(index, to)));
    if (value.length === 0) return [];
    // A list inside a list is usually a record, such as a pair, whose length is fixed.
    const edge = depth > 0 || new Set(value.map((item) => typeof item)).size > 1 ? "missing" : undefined;
    const lists = [
      [],
      value.slice(0, 1),
      value.slice(1),
      value.slice(0, -1),
      value.toReversed(),
      [...value, value[0]],
      [...value, ...value],
    ];
    return [...lists.map((list): Variation => [list, edge]), ...items];
  }
  if (!isPlainObject(value)) return [];
  return Object.entries(value)
    .slice(0, 2 * MAX_ITEMS)
    .flatMap(([key, item]): Variation[] => {
      const { [key]: _, ...without } = value;
      return [...inner(item, (to) => ({ ...value, [key]: to })), [without, "missing"]];
    });
}

function numbers(value: number, constants: Constant[]): number[] {
  const bounds = constants.flatMap((bound) => (typeof bound === "number" ? [bound, bound - 1, bound + 1] : []));
  const near = [0, 1, 2, -1, value + 1, value - 1, value * 2, Math.trunc(value / 2), -value, value * 10 + 3];
  // A fraction or a huge count, where the test passes a small whole number, is seldom an input that anyone means.
  const fits = (number: number): boolean =>
    (Number.isInteger(number) || !Number.isInteger(value)) && Math.abs(number) <= Math.max(1e5, Math.abs(value) * 11);
  return [...new Set([...near, ...bounds])].filter((number) => number !== value && fits(number));
}

function strings(value: string, constants: Constant[]): string[] {
  const words = constants.filter((constant) => typeof constant === "string");
  const tokens = [...value.matchAll(/\p{L}+|\d+/gu)].slice(0, 3);
  const swapped = tokens.flatMap(({ 0: token, index }) => {
    const others = /\d/.test(token)
      ? numbers(Number(token), constants)
          .filter((number) => number >= 0)
          .slice(0, 8)
      : [
          token.slice(0, -1) + nextLetter(token.at(-1)),
          nextLetter(token[0]) + token.slice(1),
          ...words.filter((word) => /^\p{L}+$/u.test(word)).slice(0, 6),
        ];
    return others.map((other) => value.slice(0, index) + other + value.slice(index + token.length));
  });
  const half = Math.ceil(value.length / 2);
  const cut = [value.slice(0, 1), value.slice(0, half), value.slice(half), value.slice(1), value.slice(0, -1)];
  const edited = [value.toUpperCase(), value.toLowerCase(), value + value, "", " ", ` ${value} `, "abc", `${value}é`];
  const joined = words
    .filter((word) => word.length <= 3)
    .slice(0, 6)
    .flatMap((word) => [value + word, word + value]);
  return [...new Set([...cut, ...edited, ...swapped, ...words, ...joined])].filter((text) => text !== value);
}

function nextLetter(letter = ""): string {
  return letter === "b" ? "c" : letter === letter.toLowerCase() ? "b" : "B";
}

/** Whether splitting the text into words would give an empty one. */
function hasBlank(text: string): boolean {
  return /^$|^\s|\s$|\s\s/.test(text);
}
