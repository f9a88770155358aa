// Splits a file into passages, and shows those that matter.

import { prompt } from "../core/prompts.ts";
import { countTerms } from "../core/search-terms.ts";
import type { Place } from "../core/tests.ts";
import { fence, paragraphs } from "../core/text.ts";
import { type Definition, outermost, outlineLine } from "../languages/definitions.ts";
import { type Query, weightedScores } from "./bm25.ts";

export interface IndexedSource {
  path: string;
  /** With LF line ends and no BOM. */
  text: string;
  lines: string[];
  definitions: Definition[];
}

/** Lines counted from 1, both included. */
export interface Span {
  startLine: number;
  endLine: number;
}

interface Passage extends Span {
  text: string;
  /** Set when the passage is this function, or a part of it. */
  definition?: Definition;
}

const MAX_FUNCTION_LINES = 120;
const WINDOW_LINES = 30;
const COMMENT = /^\s*(\/[/*]|\*|# )/;

export function spanText({ lines }: IndexedSource, { startLine, endLine }: Span): string {
  return lines.slice(startLine - 1, endLine).join("\n");
}

export function hasLine({ startLine, endLine }: Span, line: number): boolean {
  return startLine <= line && line <= endLine;
}

/** Splits a file for scoring and showing: each function with its comment, and the other lines in windows. */
export function splitPassages(source: IndexedSource): Passage[] {
  const functions = source.definitions.filter(({ kind }) => kind === "function");
  const isShort = ({ startLine, endLine }: Span): boolean => endLine - startLine < MAX_FUNCTION_LINES;
  const long = functions.filter((definition) => !isShort(definition));
  const passages: Passage[] = [];
  let next = 1;
  const add = (endLine: number, definition?: Definition): void => {
    const text = spanText(source, { startLine: next, endLine });
    if (text.trim()) passages.push({ startLine: next, endLine, text, definition });
    next = endLine + 1;
  };
  const fillTo = (endLine: number): void => {
    while (next <= endLine) {
      const end = Math.min(next + WINDOW_LINES - 1, endLine);
      const owner = long.findLast((definition) => hasLine(definition, end) || hasLine(definition, next));
      add(end, owner);
    }
  };
  for (const definition of outermost(functions.filter(isShort))) {
    if (definition.startLine < next) continue;
    let above = definition.startLine - 1;
    while (above >= next && definition.startLine - above <= WINDOW_LINES && COMMENT.test(source.lines[above - 1] ?? ""))
      above--;
    fillTo(above);
    add(definition.endLine, definition);
  }
  fillTo(source.lines.length);
  return passages;
}

export interface ChosenFile {
  source: IndexedSource;
  /** The names whose definitions matter here, weighted from 0 to 1. */
  names: ReadonlyMap<string, number>;
}

/** A span, and the line to keep if it must be cut. */
type FocusedSpan = Span & { focus?: number };

/** How much of a file to show. */
export interface ExcerptLimits {
  chars: number;
  passages: number;
  /** How many functions are also shown because those passages call them. */
  helpers: number;
  /** Whether a passage that is too long is cut, or left out. */
  mayCut: boolean;
}

export const GAP = "\n\n";
/** A passage that scores under this share of the best is not worth its tokens. */
const MIN_SHARE = 0.6;
const OUTLINE_SHARE = 0.2;
const MAX_GAP_LINES = 2;

export function wholeFile({ path, text }: IndexedSource): string {
  return prompt("context#whole", { path, code: fence(text) });
}

/** The passages relevant to the fault, after an outline of what lies around them. Empty if none fits. */
export function excerpt(chosen: ChosenFile, places: readonly Place[], query: Query, limits: ExcerptLimits): string {
  const { source } = chosen;
  const lines = places.flatMap(({ path, line }) => (path === source.path ? line : []));
  const wanted = rankPassages(chosen, lines, query, limits);
  if (!limits.mayCut && showSpans(source, wanted.slice(0, 1)).length > limits.chars) return "";
  const spans = fitSpans(source, wanted, limits.chars);
  if (spans.length === 0) return "";
  const code = showSpans(source, spans);
  const outlineRoom = Math.min(limits.chars * OUTLINE_SHARE, limits.chars - code.length - GAP.length);
  return paragraphs(outlineAround(source, spans, outlineRoom), code);
}

/** As many of the spans as fit, the first ones first. If the very first is too long, it is cut. */
export function fitSpans(source: IndexedSource, spans: readonly FocusedSpan[], room: number): Span[] {
  const chosen: Span[] = [];
  const fits = (span: Span): boolean => showSpans(source, [...chosen, span]).length <= room;
  for (const { startLine, endLine, focus = startLine } of spans) {
    const span = { startLine, endLine: Math.min(endLine, source.lines.length) };
    while (chosen.length === 0 && span.startLine < span.endLine && !fits(span)) {
      const step = Math.ceil((span.endLine - span.startLine) / 10);
      if (focus - span.startLine > span.endLine - focus) span.startLine += step;
      else span.endLine -= step;
    }
    if (span.startLine <= span.endLine && fits(span)) chosen.push(span);
  }
  return chosen;
}

/** Each run of lines has a fence of its own, so that all that is in a fence can be copied into an edit. */
export function showSpans(source: IndexedSource, spans: readonly Span[]): string {
  const runs: Span[] = [];
  for (const { startLine, endLine } of spans.toSorted((a, b) => a.startLine - b.startLine)) {
    const last = runs.at(-1);
    if (last && startLine - last.endLine - 1 <= MAX_GAP_LINES) last.endLine = Math.max(last.endLine, endLine);
    else runs.push({ startLine, endLine });
  }
  const show = (run: Span): string =>
    prompt("context#lines", { ...run, path: source.path, code: fence(spanText(source, run)) });
  return runs.map(show).join(GAP);
}

/** Best first: passages that hold one of `lines`, then functions that are named, then those that share words. */
function rankPassages(
  { source, names }: ChosenFile,
  lines: readonly number[],
  query: Query,
  limits: ExcerptLimits,
): FocusedSpan[] {
  const passages = splitPassages(source);
  const postings = passages.map(({ text }) => countTerms(Buffer.from(text)));
  const words = weightedScores(postings, query);
  const mostWords = words.reduce((most, score) => Math.max(most, score), Number.MIN_VALUE);
  const scored = passages.map((passage, at) => {
    const depth = lines.findIndex((line) => hasLine(passage, line));
    const name = passage.definition?.name ?? "";
    const pointed = depth < 0 ? (names.get(name) ?? 0) : 2 + 1 / (1 + depth);
    return { ...passage, name, focus: lines[depth], score: pointed + (words[at] ?? 0) / mostWords };
  });
  const [best] = scored.sort((a, b) => b.score - a.score);
  if (!best?.score) return scored.slice(0, 1);
  const strong = scored.filter(({ score }) => score >= MIN_SHARE * Math.min(best.score, 2)).slice(0, limits.passages);
  // The fault is often in a helper that the clues never name.
  const used = new Set(
    strong.flatMap(({ text }) => text.match(/(?<![\w$])[\w$]+(?=\()|(?<=\b(?:self|this)\.)\w+/g) ?? []),
  );
  for (const { name } of strong) used.delete(name);
  const helpers = scored.filter(({ name }) => used.delete(name));
  return [...strong, ...helpers.slice(0, limits.helpers)];
}

/** The functions and types that are not shown: all of them if there is room, else the nearest. */
function outlineAround({ path, text, definitions }: IndexedSource, shown: readonly Span[], room: number): string {
  const isShown = ({ startLine, endLine }: Span): boolean =>
    shown.some((span) => hasLine(span, startLine) && hasLine(span, endLine));
  const distance = (span: Span): number =>
    Math.min(...shown.map(({ startLine, endLine }) => Math.max(0, span.startLine - endLine, startLine - span.endLine)));
  const others = outermost(definitions).filter((definition) => definition.kind !== "value" && !isShown(definition));
  let left = room - prompt("context#outline-part", { path, outline: "" }).length;
  const kept = others
    .toSorted((a, b) => distance(a) - distance(b))
    .filter((definition) => {
      if (left >= 0) left -= outlineLine(definition, text).length + 1;
      return left >= 0;
    })
    .sort((a, b) => a.start - b.start);
  const outline = kept.map((definition) => outlineLine(definition, text)).join("\n");
  return outline && prompt(kept.length < others.length ? "context#outline-part" : "context#outline", { path, outline });
}
