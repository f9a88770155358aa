import { blocksOf } from "./blocks.ts";

/** The reply is looked at again only after this many more characters, or a twentieth more if it is long. */
const STRIDE = 24;
const MOST_TRAILING_PROSE = 240;
const DEFINES = /\b(def|function|func|fn) |=>/;
const RAMBLE =
  /\b(example usage|usage example|you can (now )?(test|use|run|call)|to test (this|the|it)|test cases?:)|^\W{0,4}(explanation|output|usage)\W{0,4}$/im;
const MORE_TO_COME = /\w\.[a-z]{1,4}\b|```|<{5}|\b(also|next|however|but|instead)\b/i;

/** For `ChatRequest.enough`: true once a reply has given a new edit, and has gone on to talk about it. */
export function enoughAfterEdit(shown: readonly string[]): (text: string) => boolean {
  let looked = 0;
  return (text) => {
    if (text.length >= looked && text.length < looked + Math.max(STRIDE, looked / 20)) return false;
    looked = text.length;
    const after = text.slice(text.lastIndexOf("\n```\n") + 5);
    if (!text.includes("\n```\n") || MORE_TO_COME.test(after)) return false;
    if (after.length < MOST_TRAILING_PROSE && !RAMBLE.test(after)) return false;
    // Models often quote the faulty code, and explain it at length, before they fix it.
    const isNew = (line: string): boolean => !/^(#|\/\/)/.test(line) && !shown.some((source) => source.includes(line));
    const last = blocksOf(text).at(-1);
    if (last?.kind !== "code") return last?.kind === "swap";
    return (
      last.closed &&
      DEFINES.test(last.code) &&
      last.code.split("\n").some((line) =>
        isNew(
          line
            .trim()
            .replace(/(#|\/\/).*/, "")
            .trimEnd(),
        ),
      )
    );
  };
}
