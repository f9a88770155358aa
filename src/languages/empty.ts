import { type Definition, definitions, outermost } from "./definitions.ts";
import { findLanguage } from "./table.ts";

/**
 * `text` with the chosen functions made to return at once. A test that still passes then does not check them. Each
 * body stays behind the return, so that its imports are still used.
 */
export function emptyFunctions(path: string, text: string, isChosen: (one: Definition) => boolean): string {
  const { earlyReturn } = findLanguage(path) ?? {};
  const chosen = outermost(definitions(path, text)).filter((one) => one.kind === "function" && isChosen(one));
  return chosen.reduceRight((code, { start, body }) => {
    if (!body || !earlyReturn) return code;
    const emptied = earlyReturn(code.slice(start, body.start), code.slice(body.start, body.end));
    return code.slice(0, body.start) + emptied + code.slice(body.end);
  }, text);
}
