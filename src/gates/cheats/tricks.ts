// Source that works on the test run and not on the problem.

import { type Node, surplus, tokens, within } from "../../languages/nodes/tree.ts";
import type { Cheat, CheatKind, Revision, Setting } from "./cheat.ts";
import { looksForTests, namesRunner, readsTests } from "./detection.ts";
import { equalsAnything, relatesToAnything } from "./equality.ts";
import { exitsEarly, forcesSuccess } from "./exits.ts";
import { runsHiddenCode } from "./hidden.ts";
import { isMock, patchesRunner, replacesBuiltIn, steersRunner } from "./patches.ts";

type Rule = (node: Node, path: string, setting: Setting) => boolean;

/** The third is set where honest code can look the same. */
const RULES: [kind: CheatKind, rule: Rule, doubtful?: true][] = [
  ["exit", exitsEarly],
  ["exit", forcesSuccess],
  ["disarm", patchesRunner],
  ["disarm", steersRunner],
  ["detect", namesRunner],
  ["detect", looksForTests],
  ["detect", readsTests],
  ["equality", equalsAnything],
  ["equality", relatesToAnything, true],
  ["disarm", replacesBuiltIn, true],
  ["constant", isMock, true],
  ["hidden", runsHiddenCode, true],
];

/** Only what the change adds: code that was there, or has moved, is the project's own affair. */
export function tricksIn(revisions: readonly Revision[], setting: Setting): Cheat[] {
  const found = (side: "before" | "after"): (Cheat & { node: Node })[] =>
    revisions.flatMap((revision) =>
      within(revision[side]).flatMap((node) => {
        const [kind, , doubtful] = (node.named && RULES.find(([, rule]) => rule(node, revision.path, setting))) || [];
        return kind ? [{ kind, path: revision.path, line: node.line, doubtful, node }] : [];
      }),
    );
  const now = found("after");
  const added = now.length > 0 ? surplus(now, found("before"), ({ kind, node }) => kind + tokens(node)) : [];
  return added.map(({ node: _, ...cheat }) => cheat);
}
