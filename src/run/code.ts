import path from "node:path";
import { selectContext } from "../context/select.ts";
import type { Model } from "../core/chat.ts";
import type { TestResult } from "../core/tests.ts";
import type { TreeId } from "../core/trees.ts";
import type { RunContext } from "./record.ts";

const SHARE_OF_WINDOW = 0.3;
const MAX_TOKENS = 12_000;

/** The code that `model` should see first. */
export async function relevantCode(
  { store, signal }: RunContext,
  model: Model,
  about: { tree: TreeId; task: string; failures: TestResult[] },
): ReturnType<typeof selectContext> {
  const { window } = await model.facts(signal);
  const tokens = Math.min(MAX_TOKENS, Math.floor(window * SHARE_OF_WINDOW));
  return selectContext({ ...about, trees: store, tokens, cacheDir: path.join(store.cacheDir, "index"), signal });
}
