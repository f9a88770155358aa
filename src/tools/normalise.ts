// Models bring the names and types of the agents that they were trained in.
import type { JsonSchema, ToolSpec } from "../core/chat.ts";
import { isRecord } from "../core/json.ts";
import { shellQuote } from "../core/text.ts";
import type { Arguments, ToolRequest } from "./tool.ts";

// Other names, in lower case and without separators.
const TOOLS: Record<string, string> = {
  read: "readfile view viewfile cat open openfile ls listdir listdirectory listfiles",
  search: "grep rg ripgrep grepsearch searchfiles searchcode searchfilecontent codebasesearch",
  edit: "editfile strreplace replace replaceinfile searchreplace replacestringinfile",
  write: "writefile writetofile create createfile savefile",
  shell:
    "bash sh run exec execute terminal runcommand runshellcommand runterminalcmd executecommand executebash execcommand",
  finish: "done submit complete attemptcompletion finalanswer taskcomplete",
};
const KEYS: Record<string, string> = {
  path: "filepath file filename targetfile absolutepath relativepath dir directory dirpath",
  old: "oldstring oldstr oldtext oldcode oldcontent search find original",
  new: "newstring newstr newtext newcode newcontent replace replacement",
  content: "contents text filetext filecontent code data body",
  command: "cmd script commandline",
  pattern: "query regex search text searchterm",
  start: "startline linestart from offset line",
  end: "endline lineend to",
  summary: "message result answer text reason",
};

const squash = (word: string): string => word.toLowerCase().replace(/[^a-z0-9]/g, "");

function meant(word: string, names: string[], aliases: Record<string, string>): string | undefined {
  const key = squash(word);
  return (
    names.find((name) => name === word) ??
    names.find((name) => squash(name) === key) ??
    names.find((name) => Object.hasOwn(aliases, name) && aliases[name]?.split(" ").includes(key))
  );
}

/** A name or key without the control tokens and namespaces that leak into it. */
export function bareName(raw: string): string {
  const parts = raw.slice(0, 200).split(/<[^<>]*>|\[[A-Z_]+\]/);
  const name = parts.find((part) => /\w/.test(part)) ?? "";
  return /[\w.-]+/.exec(name.replace(/^\s*(to=)?(functions?|tools?|default_api)[.:=]/, ""))?.[0] ?? "";
}

/** The call in the names and types of the offered tool that it means. */
export function normalise(call: ToolRequest, offered: readonly ToolSpec[]): ToolRequest {
  const given = bareName(call.name);
  // One editor tool, whose `command` says which of ours it stands for.
  const asked = /^str_?replace_\w*(editor|tool)$/.test(given) ? String(call.arguments.command) : given;
  const names = offered.map((tool) => tool.name);
  const name = meant(asked, names, TOOLS) ?? given;
  const properties = offered.find((tool) => tool.name === name)?.parameters.properties;
  if (!isRecord(properties)) return { name, arguments: call.arguments };

  const keys = Object.keys(properties);
  const entries = Object.entries(unwrapped(call.arguments, keys)).flatMap(([raw, value]) => {
    const key = meant(bareName(raw), keys, KEYS) ?? raw;
    const shadowed = key !== raw && Object.hasOwn(call.arguments, key);
    return value === null || shadowed ? [] : [[key, coerce(value, properties[key] as JsonSchema | undefined, key)]];
  });
  const input: Arguments = Object.fromEntries(entries);
  return { name, arguments: name === "read" ? withRange(input) : input };
}

/** `{ arguments: { … } }` and `{ path, edits: [{ … }] }` hold the real arguments one level down. */
function unwrapped(input: Arguments, keys: string[]): Arguments {
  const wrapper = ["arguments", "parameters", "args", "input", "edits"].find(
    (key) => input[key] && !keys.includes(key),
  );
  const inner = wrapper ? [input[wrapper]].flat() : [];
  return inner.length === 1 && isRecord(inner[0]) ? { ...input, ...inner[0] } : input;
}

function withRange({ view_range, limit, ...input }: Arguments): Arguments {
  if (Array.isArray(view_range)) return { ...input, start: Number(view_range[0]), end: Number(view_range[1]) };
  return Number(limit) > 0 ? { end: (Number(input.start) || 1) + Number(limit) - 1, ...input } : input;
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
  try {
    return value.trim() === "" ? undefined : JSON.parse(schema.type === "boolean" ? value.toLowerCase() : value);
  } catch {
    return value;
  }
}
