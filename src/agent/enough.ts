import { blocksOf } from "../edits/blocks.ts";
import { isTestPath } from "../languages/test-paths.ts";

/** The reply is looked at again only after this many more characters, or a twentieth more if it is long. */
const STRIDE = 12;
const MAX_TRAILING_PROSE = 80;
const DEFINES = /\b(def|function|func|fn) |=>/;
const RAMBLE =
  /\b(example usage|usage example|you can (now )?(test|use|run|call)|to test (this|the|it)|test cases?:)|^\W{0,4}(explanation|output|usage)\W{0,4}$/im;
const MORE_TO_COME = /```|<{5}|\b(also|next|instead)\b/i;
const FILE_NAME = /[\w/.-]{1,200}\.[a-z]{1,4}\b(?!\()/g;

/**
 * For `ChatRequest.enough`: true once a reply has given an edit, and has gone on to talk about it. Some models quote
 * the faulty code and explain it at length before they fix it, so a `patient` reader waits for code that is new.
 */
export function enoughAfterEdit(shown: readonly string[], patient: boolean): (text: string) => boolean {
  let looked = 0;
  const isNew = (line: string): boolean =>
    !shown.some((source) => source.includes(line.replace(/(#|\/\/).*/, "").trim()));
  return (text) => {
    if (text.length >= looked && text.length < looked + Math.max(STRIDE, looked / 20)) return false;
    looked = text.length;
    const end = text.lastIndexOf("\n```\n");
    const after = text.slice(end + 5);
    if (end < 0 || MORE_TO_COME.test(after) || (after.length < MAX_TRAILING_PROSE && !RAMBLE.test(after))) return false;
    if (after.match(FILE_NAME)?.some((name) => !isTestPath(name) && !text.slice(0, end).includes(name))) return false;
    const last = blocksOf(text).at(-1);
    if (last?.kind !== "code") return last?.kind === "swap";
    return last.closed && DEFINES.test(last.code) && (!patient || last.code.split("\n").some(isNew));
  };
}

/** For a reply that is to be one piece of code and nothing else. */
export function enoughAfterFence(text: string): boolean {
  return text.trimEnd().endsWith("\n```") && text.split("```").length === 3;
}
