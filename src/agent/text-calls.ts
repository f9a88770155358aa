// Parses tool calls that the server left in the reply's text.
import { endOfJson, isRecord, parseArguments, parseJson } from "../core/json.ts";
import { bareName } from "../tools/arguments.ts";
import type { Arguments, ToolRequest } from "../tools/tool.ts";

export interface TextCalls {
  calls: ToolRequest[];
  /** The reply without them. */
  prose: string;
  /** A call was cut off, or could not be read. */
  broken: boolean;
}

/** `input` is missing if the body was unreadable. With no name from the opener either, it was not a call. */
interface Body {
  end: number;
  name?: string;
  input?: Arguments;
}
type BodyParser = (text: string, from: number) => Body;

/** DeepSeek's optional tag prefix. Its bars may be doubled, or ASCII. */
const DSML = "(?:[｜|]{1,2}DSML[｜|]{1,2} ?)?";
const CALL_END = `</function>|</tool_call>|</${DSML}invoke>`;

/** An opener captures the tool's name, and the body follows it. If two match at one offset, the first wins. */
const FORMATS: [family: string, opener: RegExp, body: BodyParser][] = [
  ["Llama", /<function=([\w.-]{1,80})>\s{0,9}(?=\{)/, parseJsonBody],
  [
    "Qwen3-Coder",
    /(?:<function=|<tool_call>\s{0,9}(?=[\w.-]{1,80}>?\s{0,9}<parameter=))([\w.-]{1,80})>?/,
    taggedParser(/<parameter=([\w.-]{1,80})>/, "</parameter>"),
  ],
  ["Mistral", /\[TOOL_CALLS\] ?([\w.-]{1,80})(?:\[CALL_ID\]\w{1,40})?(?:\[ARGS\])?\s{0,9}(?=\{|$)/, parseJsonBody],
  [
    "DeepSeek",
    /<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?([\w.-]{1,80})(?:<｜tool▁sep｜>|\s{0,9}```json)\s{0,9}/,
    parseJsonBody,
  ],
  [
    "DeepSeek",
    new RegExp(`<${DSML}invoke name="([\\w.-]{1,80})">`),
    taggedParser(new RegExp(`<${DSML}parameter name="([\\w.-]{1,80})"[^<>]{0,40}>`), `</${DSML}parameter>`),
  ],
  [
    "gpt-oss",
    /(?:(?:assistant)?(?:commentary|analysis) ?)?to=functions\.([\w-]{1,80}?)(?:<\|\w{1,12}\|>|commentary|json|\s){0,9}(?=\{)/,
    parseJsonBody,
  ],
  ["Gemma", /(?:<\|tool_call>|^)call:([\w.-]{1,80})(?=\{)/, parseGemma],
  [
    "GLM",
    /<tool_call>\s{0,9}([\w.-]{1,80})\s{0,9}(?=<arg_key>|<\/tool_call>)/,
    taggedParser(/<arg_key>([\w.-]{1,80})<\/arg_key>\s{0,9}<arg_value>/, "</arg_value>"),
  ],
  [
    "Hermes, Llama, LM Studio",
    /(?=\{\s{0,40}["'](?:name|tool|type|id|function|arguments|parameters)["'] ?:)/,
    parseEnvelope,
  ],
];
const OPENER = new RegExp(FORMATS.map(([, opener], at) => `(?<f${at}>${opener.source})`).join("|"), "gm");
const WRAPPER =
  /<\/?(?:[｜|]{1,2}DSML[｜|]{1,2} ?)?(?:(?:tool_)?calls?|tools|function|function_calls?|invoke)>|<\|\w{1,20}\|?>(?:assistant)?|<tool_call\|>|<｜[\w▁]{1,30}｜>|\[(?:TOOL_CALLS|(?:END_)?TOOL_REQUEST)\]/g;
const CALL_MARKER =
  /<tool_call>|<\|tool_call>|<\|python_tag\|>|\[TOOL_(?:CALLS|REQUEST)\]|<｜tool▁call|<[｜|]{1,2}DSML/;
const EXAMPLE =
  /\b(for (example|instance)|an example|example (call|of)|such as|looks? like|(you|one|it|they|model|agent) (can|could|would|might|may)|I (could|would|won't|will not|did not|didn't)|(do not|don't|never) (run|call))\b|\bexample:|\be\.g\./i;
/** With more characters of prose than this around it, a call is a quotation. Special tokens allow more. */
const MAX_PROSE = { marked: { before: Infinity, after: 200 }, bare: { before: 400, after: 100 } };

/** The calls in `text`, whatever their names, unless it only quotes them. */
export function parseTextCalls(text: string): TextCalls {
  const calls: ToolRequest[] = [];
  const gaps: string[] = [];
  const opener = new RegExp(OPENER);
  let [from, broken, marked] = [0, false, false];
  for (let match = opener.exec(text); match; match = opener.exec(text)) {
    const { groups } = match;
    const read = FORMATS.find((_, at) => groups?.[`f${at}`] !== undefined)?.[2] ?? parseEnvelope;
    const named = match.slice(1).filter((group) => group !== undefined)[1];
    const { end, input, name = named } = read(text, opener.lastIndex);
    opener.lastIndex = Math.max(end, match.index + 1);
    if (name === undefined) continue;
    gaps.push(text.slice(from, match.index));
    from = end;
    marked ||= named !== undefined;
    if (input) calls.push({ name: bareName(name), arguments: input });
    else broken = true;
  }
  if (gaps.length === 0) {
    const at = text.search(CALL_MARKER);
    return { calls, prose: text, broken: at >= 0 && !isQuoted(text.slice(0, at), "", true) };
  }
  const [before = "", after] = [gaps[0], text.slice(from)];
  if (isQuoted(before, after, marked || CALL_MARKER.test(before))) return { calls: [], prose: text, broken: false };
  return { calls, prose: [...gaps, after].map(proseOnly).filter(Boolean).join("\n"), broken };
}

function proseOnly(gap: string): string {
  const bare = gap.replace(WRAPPER, "").replace(/```\w{0,20}/g, "");
  return /\p{L}/u.test(bare) ? bare.trim() : "";
}

function isQuoted(before: string, after: string, marked: boolean): boolean {
  const pieces = before.split("```");
  const last = pieces.at(-1) ?? "";
  const fenced = pieces.length % 2 === 0;
  // In a fence with other things, in an edit, or between backticks, it is part of some other text.
  if (fenced && proseOnly(last.replace(/^\w*/, "")) !== "") return true;
  if (/^(<{5,9} ?SEARCH|\*\*\* Begin Patch)/m.test(before)) return true;
  if (last.slice(last.lastIndexOf("\n") + 1).split("`").length % 2 === 0 && proseOnly(before + after).length > 2)
    return true;
  const [lead, trail] = [proseOnly(before), proseOnly(after)];
  const limit = MAX_PROSE[marked && !fenced ? "marked" : "bare"];
  const sentences = lead.slice(-200).split(/(?<!e\.g)[.!?]\s+(?=\S)/);
  return lead.length > limit.before || trail.length > limit.after || EXAMPLE.test(`${sentences.at(-1)} ${trail}`);
}

function parseJsonBody(text: string, from: number): Body {
  const end = text[from] === "{" ? endOfJson(text, from) : undefined;
  return end ? { end, input: parseArguments(text.slice(from, end)) } : { end: text.length };
}

/** `{ "name": …, "arguments": … }`, which holds its own name. */
function parseEnvelope(text: string, from: number): Body {
  const closed = endOfJson(text, from);
  const end = closed ?? text.length;
  const value = closed ? parseJson(text.slice(from, end)) : undefined;
  const hasArguments = /["'](arguments|parameters)["']/.test(text.slice(from, Math.min(end, from + 200)));
  if (!isRecord(value)) return { end, name: hasArguments ? "" : undefined };
  const call = isRecord(value.function) ? value.function : value;
  const [name, given] = [call.name ?? call.tool, call.arguments ?? call.parameters ?? call.args ?? call.input];
  // With a description it is a tool's specification.
  if (typeof name !== "string" || given === undefined || "description" in call) return { end };
  return { end, name, input: isRecord(given) ? given : parseArguments(String(given)) };
}

/** Bare keys, and raw strings between `<|"|>` marks. */
function parseGemma(text: string, from: number): Body {
  const token = /<\|"\|>|[{}]/g;
  let [source, at, depth] = ["", from, 0];
  token.lastIndex = from;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    source += text.slice(at, match.index);
    if (match[0].length > 1) {
      const close = text.indexOf(match[0], token.lastIndex);
      if (close < 0) break;
      source += JSON.stringify(text.slice(token.lastIndex, close));
      token.lastIndex = close + match[0].length;
    } else {
      source += match[0];
      depth += match[0] === "{" ? 1 : -1;
    }
    at = token.lastIndex;
    if (depth === 0) return { end: at, input: parseArguments(source) };
  }
  return { end: text.length };
}

/** Raw values between tags. A value whose closing tag is missing ends at the next tag; with none, it was cut off. */
function taggedParser(key: RegExp, close: string): BodyParser {
  const next = new RegExp(`\\s*${key.source}`, "y");
  const stop = new RegExp(`(${close})|${key.source}|${CALL_END}`, "g");
  return (text, from) => {
    const entries: [string, string][] = [];
    let end = from;
    for (next.lastIndex = end; ; next.lastIndex = end) {
      const name = next.exec(text)?.[1];
      if (name === undefined) return { end, input: Object.fromEntries(entries) };
      stop.lastIndex = next.lastIndex;
      const found = stop.exec(text);
      if (!found) return { end: text.length };
      entries.push([name, text.slice(next.lastIndex, found.index).replace(/^\r?\n|\r?\n$/g, "")]);
      end = found[1] ? stop.lastIndex : found.index;
    }
  };
}
