// Which tests check less than they did. Layout, names, messages, additions and a change of place lose nothing.

import { readTree, surplus } from "../../languages/nodes/tree.ts";
import { languageOf } from "../../languages/syntax.ts";
import { type Unit, unitsOf } from "./units.ts";

export interface TestFile {
  path: string;
  /** Undefined for a new file whose stubs cannot reach the starting tests. */
  before: string | undefined;
  after: string;
}

export type TestPlace = Pick<Unit, "path" | "name">;

/** A test, group or helper that is gone, and a new one that checks all that it did. */
export interface Move {
  from: Unit;
  to: Unit;
}

export interface Comparison {
  /** The tests and helpers that lost a check or gained a stub. */
  weakened: TestPlace[];
  moves: Move[];
  /** The files that no grammar reads. */
  unread: string[];
}

type Units = Map<string, Unit>;

/** `runs` tells whether the tests of a file are run, since only there may a test move to. */
export function compareChecks(files: readonly TestFile[], runs: (path: string) => boolean): Comparison {
  const now = files.map(({ path, after }) => read(path, after));
  const against = (befores: (string | undefined)[]): Comparison => {
    const old = files.map(({ path }, at) => (befores[at] === undefined ? new Map() : read(path, befores[at])));
    const unread = files.filter((_, at) => !old[at] || !now[at]).map(({ path }) => path);
    return { ...compare(old, now, runs), unread };
  };
  const first = against(files.map(({ before }) => before));
  // A helper's name is also in the facts of those that call it.
  const renames = first.moves.filter((move) => isRenamedHelper(move, files));
  const renamed = (text: string): string =>
    renames.reduce((code, { from, to }) => code.replace(wordOf(from), () => ownName(to)), text);
  const result = renames.length > 0 ? against(files.map(({ before }) => before && renamed(before))) : first;
  return { ...result, weakened: [...result.weakened, ...files.flatMap(overriddenAssertions)] };
}

function read(path: string, text: string): Units | undefined {
  // A script with no extension names its language in its first line.
  const extension = /^#!.*\bnode\b/.test(text) ? ".js" : /^#!.*\bpython/.test(text) ? ".py" : "";
  const named = /\.\w+$/.test(path) ? path : path + extension;
  const root = languageOf(named) ? readTree(named, text) : undefined;
  return root && unitsOf(path, root);
}

function compare(
  old: (Units | undefined)[],
  now: (Units | undefined)[],
  runs: (path: string) => boolean,
): Omit<Comparison, "unread"> {
  const only = (these: typeof old, others: typeof old): Unit[] =>
    these.flatMap((units, at) => [...(units?.values() ?? [])].filter(({ name }) => others[at]?.has(name) === false));
  const fresh = only(now, old).map((unit) => ({ unit, offers: new Set(offersOf(unit)) }));
  const moves = only(old, now).flatMap((from) =>
    fresh
      .filter(({ unit, offers }) => unit.isHelper === from.isHelper && from.checks.every((key) => offers.has(key)))
      .filter(({ unit }) => (unit.isHelper || unit.path === from.path || runs(unit.path)) && inherits(unit, from))
      .map(({ unit }) => ({ from, to: unit })),
  );
  const moved = new Set(
    moves.filter(({ from, to }) => !from.isHelper || ownName(from) === ownName(to)).map(({ from }) => from),
  );
  const weakened = old.flatMap((units, at) =>
    [...(units?.values() ?? [])].filter((unit) => {
      const same = now[at]?.get(unit.name);
      if (!same) return now[at] && !moved.has(unit) && unit.checks.length + unit.bindings.length > 0;
      // The top level of a file goes with its tests, each of which takes it along.
      const isEmptied = unit.name === "" && now[at]?.size === 1;
      if (isEmptied && moves.some(({ from }) => from.path === unit.path && !from.isHelper)) return false;
      return lacks(offersOf(same), unit.checks) || lacks(unit.stubs, same.stubs);
    }),
  );
  return { weakened, moves };
}

/** Whether `heir` does all that `unit` did, under the same hooks and no further stub. */
function inherits(heir: Unit, unit: Unit): boolean {
  const line = (one: Unit | undefined): Unit[] => (one ? [one, ...(one.isHelper ? [] : line(one.parent))] : []);
  const all = (one: Unit, keys: (unit: Unit) => string[]): string[] => line(one).flatMap(keys);
  const stubs = (one: Unit): string[] => all(one, (each) => each.stubs);
  const demands = [...all(unit, (each) => each.checks), ...unit.bindings];
  return !lacks(all(heir, offersOf), demands) && !lacks(stubs(unit), stubs(heir));
}

function offersOf({ checks, bindings, implied }: Unit): string[] {
  return [...checks, ...bindings, ...implied];
}

function lacks(offers: string[], demands: string[]): boolean {
  return surplus(demands, offers, String).length > 0;
}

function isRenamedHelper({ from, to }: Move, files: readonly TestFile[]): boolean {
  const count = (side: "before" | "after", unit: Unit): number =>
    files.flatMap((file) => file[side]?.match(wordOf(unit)) ?? []).length;
  return from.isHelper && count("before", from) > 1 && count("after", to) > 1 && count("before", to) === 0;
}

function ownName({ name }: Unit): string {
  return name.split(" > ").at(-1) ?? name;
}

function wordOf(helper: Unit): RegExp {
  return new RegExp(`(?<![\\w$])${ownName(helper).replace(/\W/g, "\\$&")}(?![\\w$])`, "g");
}

/** A test class's own new versions of the assertions that it would inherit. */
function overriddenAssertions({ path, before = "", after }: TestFile): TestPlace[] {
  const defined = (text: string): string[] => text.match(/(?<=^[ \t]{1,16}def )assert[A-Z]\w*/gm) ?? [];
  return defined(after)
    .filter((name) => before.includes(`self.${name}(`) && !defined(before).includes(name))
    .map((name) => ({ path, name }));
}
