import { prompt } from "../core/prompts.ts";
import type { TestResult } from "../core/tests.ts";
import { clip } from "../core/text.ts";

const MAX_SHOWN = 5;
const MESSAGE_CHARS = 700;

/** Failing tests as a model reads them: name, place and assertion. */
export function describeFailures(tests: readonly TestResult[]): string {
  const shown = tests.slice(0, MAX_SHOWN).map(({ name, file, trace, message }) => {
    const place = trace?.[0] ? `${trace[0].path}:${trace[0].line}` : file;
    // The output of a whole command or compiler needs more room than one assertion.
    const room = tests.length === 1 ? 3 * MESSAGE_CHARS : MESSAGE_CHARS;
    return [`- ${name}${place ? ` (${place})` : ""}`, clip(message ?? "", room).trim()].filter(Boolean).join("\n");
  });
  const hidden = tests.length - shown.length;
  return [...shown, ...(hidden > 0 ? [prompt("gates#more", { count: hidden })] : [])].join("\n");
}
