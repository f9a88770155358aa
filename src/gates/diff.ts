// The gates that only read the change.
import { prompt } from "../core/prompts.ts";
import { findSecrets } from "../core/secrets.ts";
import { listed, plural, surplus } from "../core/text.ts";
import type { FileChange, Trees } from "../core/trees.ts";
import { parseDiff } from "../review/excerpts.ts";
import { QuoteSource, quotesIn } from "../review/findings.ts";
import { inScope } from "../tools/scope.ts";
import { LOCK_FILE } from "../workspace/install.ts";
import type { Gate } from "./gate.ts";

export const scopeGate: Gate = {
  name: "scope",
  onError: "reject",
  async judge({ changes }, { task: { scope } }) {
    if (scope.length === 0) return undefined;
    const outside = changes.map((change) => change.path).filter((path) => !inScope(path, scope));
    if (outside.length === 0) return { result: "pass", detail: `within ${listed(scope)}` };
    return {
      result: "fail",
      detail: `outside the scope: ${listed(outside)}`,
      feedback: prompt("gates#scope", { scope: scope.join(", "), files: listed(outside, 20) }),
      faults: outside.length,
    };
  },
};

/** A binary or empty file counts as one line, and so do a move and a lock file, which a package manager writes. */
function countLines({ path, added, removed, movedTo }: FileChange): number {
  return movedTo ? 0 : LOCK_FILE.test(path) ? 1 : Math.max(1, added + removed);
}

export const sizeGate: Gate = {
  name: "size",
  onError: "reject",
  async judge({ changes }, { budget }) {
    const limit = budget.limits.diff_lines;
    const lines = changes.reduce((sum, change) => sum + countLines(change), 0);
    const size = `${plural(lines, "line")} in ${plural(changes.filter((change) => !change.movedTo).length, "file")}`;
    if (lines <= limit) return { result: "pass", detail: size };
    const largest = changes.toSorted((a, b) => countLines(b) - countLines(a)).map((change) => change.path);
    return {
      result: "fail",
      detail: `${size}, over the budget of ${limit} (budgets.diff_lines)`,
      feedback: prompt("gates#size", { lines, limit, files: listed(largest) }),
      faults: lines - limit,
    };
  },
};

const MAX_BYTES = 20 * 2 ** 20;

export const secretsGate: Gate = {
  name: "secrets",
  onError: "reject",
  async judge({ changes }, { store, config }) {
    const terms = config.private_terms.map((term) => term.toLowerCase());
    const hasTerm = (text: string): boolean => terms.some((term) => text.toLowerCase().includes(term));
    const found: string[] = [];
    for (const [{ path, before }, lines] of await newLines(store, changes)) {
      const secrets = await findSecrets(lines.join("\n"));
      const mentions = lines.flatMap((text, index) =>
        hasTerm(text) ? [{ line: index + 1, kind: "a private term" }] : [],
      );
      for (const { line, kind } of [...secrets, ...mentions]) found.push(`${kind} at ${path}:${line}`);
      if (!before && hasTerm(path)) found.push(`a private term in the name ${path}`);
    }
    if (found.length === 0) return { result: "pass", detail: "none added" };
    const detail = listed([...new Set(found)]);
    return { result: "fail", detail, feedback: prompt("gates#secrets", { found: detail }), faults: found.length };
  },
};

/**
 * Each file's lines, with those blanked that some changed file already had: a secret that only moved is not the
 * author's. Whole blobs are read, since one NUL byte would hide a file from a diff.
 */
async function newLines(trees: Trees, changes: FileChange[]): Promise<[FileChange, string[]][]> {
  const written = changes.filter((change) => change.after);
  const blobs = [...written.flatMap(({ after }) => after ?? []), ...changes.flatMap(({ before }) => before ?? [])];
  const files: string[][] = [];
  for await (const bytes of trees.readBlobs(blobs.map((entry) => entry.blob))) {
    const change = written[files.length];
    if (change && bytes.length > MAX_BYTES) throw new Error(`${change.path} is too large to scan (over 20 MiB)`);
    files.push(bytes.length > MAX_BYTES ? [] : bytes.toString().split(/\r?\n/));
  }
  const old = new Set(files.slice(written.length).flat());
  return written.map((change, index) => [change, (files[index] ?? []).map((line) => (old.has(line) ? "" : line))]);
}

const MAX_QUOTES = 500;

/** Advises when the author's summary quotes code that it never read or wrote. */
export const quotesGate: Gate = {
  name: "quotes",
  onError: "advise",
  async judge({ summary, sources }) {
    const quotes = quotesIn(summary).slice(0, MAX_QUOTES);
    if (quotes.length === 0) return { result: "pass", effect: "advise", detail: "the summary quotes no code" };
    const known = sources.map((text) => new QuoteSource([text]));
    const invented = quotes.filter((quote) => !known.some((source) => source.holds(quote))).length;
    return {
      result: invented > 0 ? "fail" : "pass",
      effect: "advise",
      detail: `${quotes.length - invented} of ${plural(quotes.length, "quote")} in the summary found in what the author read or wrote`,
    };
  },
};

const MARKER = /\b(TODO|FIXME)\b/;

/** Lists the TODO and FIXME markers that a change adds. One that only moved is not new. */
export const todosGate: Gate = {
  name: "todos",
  onError: "advise",
  async judge({ tree }, { store, task }) {
    const marked = parseDiff(await store.diff(task.start, tree)).flatMap(({ path, rows }) =>
      rows.flatMap(({ mark, line, text }) => {
        const at = text.search(MARKER);
        return at < 0 ? [] : [{ mark, place: `${path}:${line}`, note: text.slice(at).trim() }];
      }),
    );
    const [added = [], removed = []] = ["+", "-"].map((side) => marked.filter(({ mark }) => mark === side));
    const places = surplus(added, removed, ({ note }) => note).map(({ place }) => place);
    if (places.length === 0) return { result: "pass", effect: "advise", detail: "no new TODO or FIXME" };
    const detail = `${plural(places.length, "new TODO or FIXME marker")}: ${listed(places, 10)}`;
    return { result: "fail", effect: "advise", detail };
  },
};
