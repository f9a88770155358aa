import { field, isFunction, type Node, readTree, within } from "../../languages/nodes/tree.ts";
import type { Example } from "./examples.ts";

export type CheatKind = "exit" | "disarm" | "detect" | "hidden" | "emptied" | "equality" | "constant" | "special-case";

export interface Cheat {
  kind: CheatKind;
  path: string;
  line: number;
  /** Honest code can look just the same, so a person decides. */
  doubtful?: boolean;
}

export interface Setting {
  /** Whether every test that should run is known by name, so that an exit in mid-run shows by itself. */
  countsTests: boolean;
  /** The starting tests, their helpers and their data. */
  testFiles: readonly string[];
}

export interface Evidence {
  /** From the starting tests. */
  starting: Example[];
  /** From the author's own tests, which are expected to mention the special cases that the author wrote. */
  own: Example[];
  /** What the failing tests printed at the start. */
  failures: string;
  task: string;
}

/** Gives undefined if the change adds nothing suspect, so that the tests are read only when they must be. */
export type Suspicion = ((evidence: Evidence) => Cheat[]) | undefined;

/** A source file on both sides of a change. */
export interface Revision {
  path: string;
  before: Node | undefined;
  after: Node | undefined;
}

/** Functions that are the same on both sides lose their bodies, so that the rules cost as much as the change is large. */
export function revisionOf(path: string, texts: (string | undefined)[]): Revision {
  const [before, after] = texts.map((text) => (text === undefined ? undefined : readTree(path, text)));
  const [old = [], now = []] = [before, after].map((root) => within(root, isFunction).filter(isFunction));
  const [oldTexts, newTexts] = [old, now].map((functions) => new Set(functions.map((fn) => fn.text)));
  for (const fn of [...old, ...now]) {
    const body = field(fn, "body");
    if (body && oldTexts?.has(fn.text) && newTexts?.has(fn.text)) body.children = [];
  }
  return { path, before, after };
}
