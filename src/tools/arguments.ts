// Translates the tool names, argument names and types that models learnt from other agents into Pawl's own.
import type { JsonSchema, ToolSpec } from "../core/chat.ts";
import { isRecord, tryJson } from "../core/json.ts";
import { shellQuote } from "../core/text.ts";
import { BEGIN_PATCH, parsePatch } from "../edits/blocks.ts";
import type { Arguments, ToolRequest } from "./tool.ts";

// Aliases are in lower case, without separators.
const TOOL_ALIASES: Record<string, string> = {
  read: "readfile view viewfile cat open openfile ls listdir listdirectory listfiles",
  search: "grep rg ripgrep grepsearch searchfiles searchcode searchfilecontent codebasesearch",
  edit: "editfile multiedit strreplace replace replaceinfile searchreplace replacestringinfile",
  write: "writefile writetofile create createfile savefile",
  shell:
    "bash sh run exec execute terminal runcommand runshellcommand runterminalcmd executecommand executebash execcommand",
  finish: "done submit complete attemptcompletion finalanswer taskcomplete",
};
const KEY_ALIASES: Record<string, string> = {
  path: "filepath file filename targetfile absolutepath relativepath dir directory dirpath",
  old: "oldstring oldstr oldtext oldcode oldcontent search find original",
  new: "newstring newstr newtext newcode newcontent replace replacement",
  replace_all: "all global allowmultiple",
  content: "contents text filetext filecontent code data body",
  command: "cmd script commandline",
  pattern: "query regex search text searchterm",
  start: "startline linestart from offset line",
  end: "endline lineend to",
  summary: "message result answer text reason",
};
/** Matches `key=value` for other agents' arguments that explain a call, or ask for what Pawl does anyway. */
const HARMLESS =
  /^(description|explanation|instructions?|justification|reason|thought|timeout\w*|linecount|requiresapproval)=|^(\w*background|dryrun)=false$|^(overwrite|created\w+)=true$|^(expectedreplacements=1|encoding=utf-?8|mode=(w|overwrite))$/i;
const WRAPPERS = ["arguments", "parameters", "args", "input", "edits"];

/**
 * The calls to `tools` that a model's call stands for. A patch or a list of edits is one call for each edit, and a
 * patch that cannot be parsed is none. Unknown arguments stay, so that the caller can refuse them.
 */
export function normaliseCall(call: ToolRequest, tools: readonly ToolSpec[]): ToolRequest[] {
  const given = bareName(call.name);
  const { command, ...editorArguments } = call.arguments;
  // Anthropic's editor is one tool, whose `command` says what to do.
  const isEditor = /^str_?replace_\w*(editor|tool)$/.test(given);
  const names = tools.map((tool) => tool.name);
  const name = findName(isEditor ? String(command) : given, names, TOOL_ALIASES) ?? given;
  const values = Object.values(call.arguments).flat().map(String);
  if (squash(name) === "applypatch" || (name === "shell" && values.some((value) => /^apply_?patch\b/.test(value))))
    return parsePatch(values.find((value) => value.includes(BEGIN_PATCH)) ?? "");

  const properties = tools.find((tool) => tool.name === name)?.parameters.properties;
  if (!isRecord(properties)) return [{ name, arguments: call.arguments }];
  return unwrap(isEditor ? editorArguments : call.arguments, Object.keys(properties)).map((input) => {
    const renamed = renameArguments(input, properties);
    if (name === "read") return { name, arguments: withLineRange(renamed) };
    return { name, arguments: name === "shell" ? withDirectory(renamed) : renamed };
  });
}

/** A name or key without the control tokens and namespaces that leak into it. */
export function bareName(raw: string): string {
  const parts = raw.slice(0, 200).split(/<[^<>]*>|\[[A-Z_]+\]/);
  const name = parts.find((part) => /\w/.test(part)) ?? "";
  return /[\w.-]+/.exec(name.replace(/^\s*(to=)?(functions?|tools?|default_api)[.:=]/, ""))?.[0] ?? "";
}

export function isHarmless(key: string, value: unknown): boolean {
  return value === undefined || HARMLESS.test(`${squash(key)}=${value}`);
}

const squash = (word: string): string => word.toLowerCase().replace(/[^a-z0-9]/g, "");

function findName(word: string, names: string[], aliases: Record<string, string>): string | undefined {
  const key = squash(word);
  return (
    names.find((name) => name === word) ??
    names.find((name) => squash(name) === key) ??
    names.find((name) => Object.hasOwn(aliases, name) && aliases[name]?.split(" ").includes(key))
  );
}

/** `{ arguments: { … } }` and `{ path, edits: [{ … }, { … }] }` hold the real arguments one level down. */
function unwrap(input: Arguments, keys: string[]): Arguments[] {
  const wrapper = WRAPPERS.find((key) => input[key] && !keys.includes(key)) ?? "";
  const { [wrapper]: wrapped, ...shared } = input;
  const inner = [coerce(wrapped, { type: "array" }, wrapper)].flat();
  if (inner.length === 0 || !inner.every(isRecord)) return [input];
  // An edit beside a list of edits has no clear order, so the call is left to be refused.
  const hasOwnEdit = Object.keys(shared).some((key) => findName(key, keys, KEY_ALIASES) === "old");
  return hasOwnEdit ? [input] : inner.map((one) => ({ ...shared, ...one }));
}

function renameArguments(input: Arguments, properties: Arguments): Arguments {
  const renamed = new Map<string, unknown>();
  for (const [raw, value] of Object.entries(input)) {
    const known = findName(bareName(raw), Object.keys(properties), KEY_ALIASES) ?? raw;
    // A second value for one argument keeps its own key, so that it is refused instead of overwriting the first.
    const key = renamed.has(known) || Object.hasOwn(input, known) ? raw : known;
    if (value !== null) renamed.set(key, coerce(value, properties[key] as JsonSchema | undefined, key));
  }
  return Object.fromEntries(renamed);
}

function withLineRange({ view_range, limit, ...input }: Arguments): Arguments {
  if (Array.isArray(view_range)) return { ...input, start: Number(view_range[0]), end: Number(view_range[1]) };
  return Number(limit) > 0 ? { end: (Number(input.start) || 1) + Number(limit) - 1, ...input } : input;
}

function withDirectory({ cwd, workdir = cwd, directory = workdir, ...input }: Arguments): Arguments {
  if (!directory || typeof input.command !== "string") return input;
  return { ...input, command: `cd ${shellQuote(String(directory))} || exit; ${input.command}` };
}

function coerce(value: unknown, schema: JsonSchema | undefined, key: string): unknown {
  if (schema?.type === "string") {
    if (typeof value === "string") return key === "path" ? value.trim() : value;
    if (key === "command" && Array.isArray(value))
      return value.length === 1 ? String(value[0]) : value.map((word) => shellQuote(String(word))).join(" ");
    if (key === "content" && isRecord(value)) return `${JSON.stringify(value, null, 2)}\n`;
    return typeof value === "object" ? value : String(value);
  }
  if (typeof value !== "string" || !schema?.type) return value;
  if (value.trim() === "") return undefined;
  const parsed = tryJson(schema.type === "boolean" ? value.toLowerCase() : value);
  return parsed === undefined ? value : parsed;
}
