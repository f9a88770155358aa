import type { Node } from "./tree.ts";

export type CheatKind = "exit" | "disarm" | "detect" | "equality" | "constant" | "special-case";

export interface Cheat {
  kind: CheatKind;
  path: string;
  line: number;
  /** Honest code can look just the same, so a person decides. */
  doubtful?: boolean;
}

/** A source file on both sides of a change. */
export interface Revision {
  path: string;
  before: Node | undefined;
  after: Node | undefined;
}
