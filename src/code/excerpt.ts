import { prompt } from "../core/prompts.ts";
import { fence } from "../core/text.ts";
import { type Query, weightedScores } from "./bm25.ts";
import type { Clues } from "./clues.ts";
import type { Source } from "./code-index.ts";
import { outermost, outlineLine } from "./definitions.ts";
import { linesOf, type Span } from "./failing-tests.ts";
import { type Passage, passagesOf } from "./passages.ts";
import { countTerms } from "./terms.ts";

const MOST_PASSAGES = 6;
/** A passage that scores under this share of the best is not worth its tokens. */
const LEAST_SHARE = 0.5;
const OUTLINE_SHARE = 0.25;
const MOST_OUTLINE_CHARS = 1500;
const LEAST_LINES = 3;

export function wholeFile({ path, text }: Source): string {
  return prompt("context#whole", { path, code: fence(text) });
}

/** The passages that bear on the clues, after an outline of what lies around them. Empty if nothing fits in `room`. */
export function excerpt(source: Source, clues: Clues, query: Query, room: number): string {
  const lines = source.text.replace(/\n$/, "").split("\n");
  const outlineRoom = source.definitions.length > 0 ? Math.min(room * OUTLINE_SHARE, MOST_OUTLINE_CHARS) : 0;
  const spans = fitting(source, relevant(source, lines, clues, query), room - outlineRoom);
  const code = showSpans(source, spans);
  return code && [outlineAround(source, spans, outlineRoom - 2), code].filter(Boolean).join("\n\n");
}

/** As many of the spans as fit, the first ones first. If the very first is too long, the lines nearest its focus. */
export function fitting(source: Source, spans: readonly (Span & { focus?: number })[], room: number): Span[] {
  const chosen: Span[] = [];
  const fits = (span: Span): boolean => showSpans(source, [...chosen, span]).length <= room;
  for (const { focus, ...span } of spans) {
    while (chosen.length === 0 && !fits(span) && span.endLine - span.startLine >= LEAST_LINES) {
      const step = Math.ceil((span.endLine - span.startLine) / 10);
      if (focus !== undefined && focus - span.startLine > span.endLine - focus) span.startLine += step;
      else span.endLine -= step;
    }
    if (fits(span)) chosen.push(span);
  }
  return chosen;
}

/** Each run of lines in a fence of its own, so that all that is in a fence can be copied into an edit. */
export function showSpans({ path, text }: Source, spans: readonly Span[]): string {
  const lines = text.replace(/\n$/, "").split("\n");
  const runs: Span[] = [];
  for (const { startLine, endLine } of spans.toSorted((a, b) => a.startLine - b.startLine)) {
    const last = runs.at(-1);
    if (last && startLine <= last.endLine + 3) last.endLine = Math.max(last.endLine, endLine);
    else if (startLine <= lines.length) runs.push({ startLine, endLine });
  }
  const show = (run: Span): string =>
    prompt("context#lines", {
      path,
      start: run.startLine,
      end: Math.min(run.endLine, lines.length),
      code: fence(linesOf(lines, run)),
    });
  return runs.map(show).join("\n\n");
}

function relevant(source: Source, lines: string[], clues: Clues, query: Query): (Passage & { focus?: number })[] {
  const passages = passagesOf(source, lines.length).filter((passage) => linesOf(lines, passage).trim());
  const words = weightedScores(
    passages.map((passage) => countTerms(Buffer.from(linesOf(lines, passage)))),
    query,
  );
  const mostWords = words.reduce((most, score) => Math.max(most, score), Number.MIN_VALUE);
  const pointed = pointedLines(source.path, clues);
  const scored = passages.map((passage, at) => {
    const focus = pointed.find((line) => passage.startLine <= line && line <= passage.endLine);
    const named = Math.min(1, clues.names.get(passage.definition?.name ?? "") ?? 0);
    const traced = focus === undefined ? 0 : 1 + 1 / (1 + pointed.indexOf(focus));
    return { ...passage, focus, score: Math.max(traced, named) + (words[at] ?? 0) / mostWords };
  });
  scored.sort((a, b) => b.score - a.score);
  const [best] = scored;
  if (!best?.score) return scored.slice(0, 1);
  const strong = scored.filter(({ score }) => score >= LEAST_SHARE * Math.min(best.score, 2));
  // The fault is often in a helper that the clues never name.
  const called = new Set(linesOf(lines, best).match(/[\w$]+(?=\()|[\w$]+/g));
  const helpers = scored.filter((passage) => !strong.includes(passage) && called.has(passage.definition?.name ?? ""));
  return [...strong.slice(0, MOST_PASSAGES - Math.min(helpers.length, 2)), ...helpers].slice(0, MOST_PASSAGES);
}

/** The lines of this file in the failures' traces, and those that the task gives as `cart.py:12` or `cart.py", line 12`. */
function pointedLines(path: string, { failures, task }: Clues): number[] {
  const places = failures.flatMap(({ trace = [] }) => trace.filter((place) => place.path === path));
  const written = task.split(path.slice(path.lastIndexOf("/") + 1)).slice(1);
  return [
    ...places.map(({ line }) => line),
    ...written.flatMap(
      (rest) =>
        rest
          .match(/^(?::|#L|"?,? line )(\d+)/)
          ?.slice(1)
          .map(Number) ?? [],
    ),
  ];
}

/** The definitions that are not shown: all of them if there is room, else the types and the nearest of the rest. */
function outlineAround({ path, text, definitions }: Source, shown: readonly Span[], room: number): string {
  const isShown = (span: Span): boolean =>
    shown.some(({ startLine, endLine }) => startLine <= span.startLine && span.endLine <= endLine);
  const distance = (span: Span): number =>
    Math.min(...shown.map(({ startLine }) => Math.max(0, span.startLine - startLine, startLine - span.endLine)));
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
