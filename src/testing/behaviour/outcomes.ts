// Compares what the old and the new code did, and writes it down briefly.
import type { CallOutcome, ComparedCall, Shape } from "../../../probes/behaviour/protocol.ts";
import { printable } from "../../core/text.ts";
import type { Difference } from "../../core/verdicts.ts";

const VALUE_WIDTH = 60;
const CALL_WIDTH = 100;

export function crashed(outcome?: CallOutcome): boolean {
  return outcome?.threw !== undefined && !outcome.deliberate;
}

/** Two crashes count as the same, as their messages name variables. */
export function sameOutcome(a: CallOutcome, b: CallOutcome): boolean {
  if (crashed(a) && crashed(b)) return true;
  const shapes = (["value", "mutated", "receiver"] as const).every((part) => sameShape(a[part], b[part]));
  return shapes && a.threw === b.threw && a.printed === b.printed;
}

function sameShape(a: Shape = "", b: Shape = ""): boolean {
  if (typeof a === "string" || typeof b === "string") return a === b;
  if (a.open !== b.open || (!a.isInstance && a.items.length !== b.items.length)) return false;
  return a.items.every(([key, value], index) => {
    const other = counterpart(b, key, index);
    // A class may gain or lose a field without behaving differently.
    return other === undefined ? a.isInstance : sameShape(value, other);
  });
}

function counterpart(shape: Shape | undefined, key: string, index: number): Shape | undefined {
  if (typeof shape !== "object") return undefined;
  return (key ? shape.items.find(([other]) => other === key) : shape.items[index])?.[1];
}

export function writeShape(shape: Shape): string {
  if (typeof shape === "string") return shape;
  const items = shape.items.map(([key, value]) => key + writeShape(value)).join(shape.open ? ", " : "");
  return items ? shape.open + items + shape.close : shape.open.trimEnd() + shape.close.trimStart();
}

/** A long value keeps the parts in which it differs from `other`, and "…" stands for the rest. */
function abbreviate(shape: Shape, width: number, other?: Shape): string {
  const whole = writeShape(shape);
  if (whole.length <= width) return whole;
  if (typeof shape === "string") {
    const firstChange = typeof other === "string" ? shape.split("").findIndex((unit, at) => unit !== other[at]) : 0;
    const start = Math.max(0, (firstChange < 0 ? shape.length : firstChange) - width / 2);
    return `${start > 0 ? "…" : ""}${shape.slice(start, start + width)}${start + width < shape.length ? "…" : ""}`;
  }
  const parts: string[] = [];
  for (const [index, [key, value]] of shape.items.entries()) {
    const match = counterpart(other, key, index);
    const room = width - parts.join(", ").length;
    const part =
      room <= 0 || (match && sameShape(value, match)) ? "…" : key + abbreviate(value, Math.max(20, room - 10), match);
    if (part !== "…" || parts.at(-1) !== "…") parts.push(part);
  }
  return shape.open + parts.join(shape.open ? ", " : "") + shape.close;
}

function writeOutcome(outcome: CallOutcome, other?: CallOutcome): string {
  const show = (part: "value" | "mutated" | "receiver"): string =>
    abbreviate(outcome[part] ?? "", VALUE_WIDTH, other?.[part]);
  const printed = (one?: CallOutcome): string => JSON.stringify(one?.printed ?? "");
  const notes = [
    outcome.threw ? `throws ${outcome.threw}: ${show("value")}`.replace(/: $/, "") : show("value"),
    outcome.mutated && `changes its argument to ${show("mutated")}`,
    outcome.receiver &&
      other?.receiver &&
      !sameShape(outcome.receiver, other?.receiver) &&
      `leaves ${show("receiver")}`,
    printed(outcome) !== printed(other) && `prints ${abbreviate(printed(outcome), VALUE_WIDTH, printed(other))}`,
  ];
  return printable(notes.filter(Boolean).join(", and ")).replaceAll("\n", " ");
}

export function toDifference({ call, before, after }: Pick<ComparedCall, "call" | "before" | "after">): Difference {
  return {
    call: printable(call.map((part) => abbreviate(part, CALL_WIDTH)).join("")).replace(/\s*\n\s*/g, " "),
    before: before ? writeOutcome(before, after) : "did not exist",
    after: writeOutcome(after, before),
  };
}

/** Ordinary inputs before edge cases, and then the shortest. */
export function smallestFirst(calls: ComparedCall[]): ComparedCall[] {
  const size = ({ call, edge, inputs }: ComparedCall): number =>
    call.map((part) => writeShape(part)).join("").length +
    (edge ? 1000 : 0) +
    3 * inputs.filter((input) => !input || Number(input) < 0).length;
  return calls
    .map((call) => ({ call, size: size(call) }))
    .sort((a, b) => a.size - b.size)
    .map(({ call }) => call);
}

export function firstOfEach<Item>(items: Item[], key: (item: Item) => string): Item[] {
  const seen = new Set<string>();
  return items.filter((item) => !seen.has(key(item)) && seen.add(key(item)));
}

/** The strings and numbers in a value. */
export function leaves(shape: Shape): string[] {
  return typeof shape === "string"
    ? [shape.replace(/^(["'])(.*)\1$/s, "$2")]
    : shape.items.flatMap(([, item]) => leaves(item));
}
