import { prompt } from "../core/prompts.ts";
import { listed } from "../core/text.ts";
import { isCodePath } from "../languages/table.ts";
import type { Gate } from "./gate.ts";

const CALL = String.raw`\x60?[A-Za-z_][\w.]{0,80}\([^()\n]{0,120}\)\x60?`;
const FILE = String.raw`\x60?[\w./-]{1,120}\.[a-z]{1,5}\b\x60?`;
const FILLER = "(?:(?:an?|the|new|also|public|functions?|methods?|helpers?|class|files?|modules?|called|named) )*";
/** Only the direct objects of a verb of making, as in "Add toCsv(rows) and fromCsv(text)". */
const REQUEST = new RegExp(
  String.raw`(?<!n't |not |never )\b(?:add|create|implement|write|introduce|define|expose)s?:? ((?:(?:,? and |, )?${FILLER}(?:${CALL}|${FILE}))+)`,
  "gi",
);

/** A function or file that the task asks for by name is there. */
export const requestedGate: Gate = {
  name: "requested",
  onError: "advise",
  perTask: true,
  async judge({ tree }, { task, store }) {
    const { functions, files } = findRequested(task.text);
    if (functions.length + files.length === 0) return undefined;
    const entries = await store.entries(tree);
    const missingFiles = files.filter((file) => !entries.some(({ path }) => `/${path}`.endsWith(`/${file}`)));
    // The task may spell a name in another language's style, so case and underscores do not count.
    const plain = (text: string): string => text.replaceAll("_", "").toLowerCase();
    let missingFunctions = functions;
    const code = entries.filter(({ path }) => isCodePath(path)).map(({ blob }) => blob);
    for await (const bytes of store.readBlobs(functions.length > 0 ? code : [])) {
      const text = plain(bytes.toString());
      missingFunctions = missingFunctions.filter((name) => !new RegExp(`\\b${plain(name)}\\b`).test(text));
    }
    const missing = listed([...missingFunctions.map((name) => `${name}()`), ...missingFiles]);
    if (!missing) return { result: "pass", detail: `has ${listed([...functions, ...files])}` };
    return {
      result: "fail",
      effect: "hold",
      detail: `the task asks for ${missing}, which the change lacks; if that is right, take it with \`pawl accept\``,
      feedback: prompt("gates#requested", { missing }),
      askOnce: true,
    };
  },
};

export function findRequested(task: string): { functions: string[]; files: string[] } {
  const objects = [...task.matchAll(REQUEST)].map(([, names]) => names).join(" ");
  const calls = new RegExp(CALL, "g");
  const functions = (objects.match(calls) ?? []).map((call) => /(\w+)\(/.exec(call)?.[1] ?? "");
  const dotted = (objects.replace(calls, "").match(new RegExp(FILE, "g")) ?? []).map((file) =>
    file.replace(/`|^\.\//g, ""),
  );
  // `Cart.total` and `Node.js` look like files too.
  const isFile = (name: string): boolean =>
    name.includes("/") ||
    /\.(md|rst|txt|json|toml|ya?ml)$/.test(name) ||
    (isCodePath(name) && !/^[A-Z]\w*\.js$/.test(name));
  return { functions, files: dotted.filter(isFile) };
}
