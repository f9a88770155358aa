// How often a file that the real fix changed is among the first five, from the issue's text alone.
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { gatherClues } from "../src/context/clues.ts";
import { type IndexOptions, openIndex } from "../src/context/code-index.ts";
import { rankFiles } from "../src/context/rank.ts";
import { selectContext } from "../src/context/select.ts";
import { sha256 } from "../src/core/digest.ts";
import { rate } from "../src/core/statistics.ts";
import { estimateTokens } from "../src/core/text.ts";
import type { TreeEntry } from "../src/core/trees.ts";
import { findLanguage } from "../src/languages/table.ts";
import { isTestPath } from "../src/languages/test-paths.ts";
import { Git } from "../src/os/git.ts";
import { listTree } from "../src/workspace/repository.ts";
import { readRows, writeReceipt } from "./support/receipt.ts";

interface Row {
  id: string;
  repo: string;
  base_commit: string;
  issue: string;
  gold_files: string[];
}

const COMMAND = "npm run bench -- locate <issues-to-files.jsonl.gz> <folder of git clones>";
const FIRST = 5;
const CONTEXT_TOKENS = 4000;

const [data, clones] = process.argv.slice(2);
if (!data || !clones) throw new Error(`Usage: ${COMMAND}`);

/** A clone of `owner/name` lies in `name` or `owner+name`, or in `repo` below that. */
function cloneOf(repo: string): Git {
  const names = [`${repo.replace("/", "+")}/repo`, repo.replace("/", "+"), path.basename(repo)];
  const dir = names.map((name) => path.resolve(clones, name)).find((folder) => fs.existsSync(folder));
  if (!dir) throw new Error(`${clones} holds no clone of ${repo}.`);
  return Git.user(dir);
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[a-z\d]+/g) ?? [];
const countsByBlob = new Map<string, { counts: Map<string, number>; length: number }>();

/** Okapi BM25 (k1 1.2, b 0.75) on the words of each file's path and text. It shares no code with the index. */
async function plainBm25(git: Git, entries: TreeEntry[], issue: string): Promise<string[]> {
  const missing = [...new Set(entries.map(({ blob }) => blob))].filter((blob) => !countsByBlob.has(blob));
  let next = 0;
  for await (const bytes of git.blobs(missing)) {
    const words = bytes.includes(0) ? [] : wordsOf(bytes.toString());
    const counts = new Map<string, number>();
    for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
    countsByBlob.set(missing[next++], { counts, length: words.length });
  }
  const files = entries
    .map(({ path, blob }) => ({ path, inPath: wordsOf(path), score: 0, ...countsByBlob.get(blob) }))
    .filter(({ length }) => length > 0);
  const meanLength = files.reduce((sum, { length }) => sum + length, 0) / files.length;
  const sought = wordsOf(issue);
  for (const word of new Set(sought)) {
    const counts = files.map(({ counts, inPath }) => (counts.get(word) ?? 0) + Number(inPath.includes(word)));
    const holders = counts.filter(Boolean).length;
    const repeats = sought.filter((other) => other === word).length;
    const weight = repeats * Math.log(1 + (files.length - holders + 0.5) / (holders + 0.5));
    for (const [at, file] of files.entries())
      file.score += (weight * counts[at]) / (counts[at] + 1.2 * (0.25 + (0.75 * file.length) / meanLength));
  }
  return files.sort((a, b) => b.score - a.score).map((file) => file.path);
}

async function measure(row: Row, cacheRoot: string) {
  const git = cloneOf(row.repo);
  const entries = [...(await listTree(git, row.base_commit)).values()].filter(({ mode }) => mode.startsWith("100"));
  const options: IndexOptions = {
    trees: { entries: async () => entries, readBlobs: (blobs) => git.blobs(blobs) },
    tree: row.base_commit,
    cacheDir: path.join(cacheRoot, row.repo),
    signal: new AbortController().signal,
  };
  const index = await openIndex(options);
  const ranking = await rankFiles(index, await gatherClues(index, row.issue, []));
  const context = await selectContext({ ...options, task: row.issue, failures: [], tokens: CONTEXT_TOKENS });
  const source = entries.filter((entry) => findLanguage(entry.path) && !isTestPath(entry.path));
  const placeIn = (paths: string[]): number | null =>
    paths.findIndex((file) => row.gold_files.includes(file)) + 1 || null;
  return {
    id: row.id,
    part: Number.parseInt(sha256(row.id).slice(0, 2), 16) % 2 === 0 ? "tuning" : "heldOut",
    pawl: placeIn(ranking.files.map((file) => file.path)),
    bm25: placeIn(await plainBm25(git, entries, row.issue)),
    bm25OnSource: placeIn(await plainBm25(git, source, row.issue)),
    shown: context.files.some((file) => row.gold_files.includes(file.path)),
    tokens: estimateTokens(context.text),
  };
}

type Result = Awaited<ReturnType<typeof measure>>;

function summary(results: Result[]): object {
  const share = (isHit: (result: Result) => boolean): object => {
    const hits = results.filter(isHit).length;
    return { hits, ...rate(hits, results.length) };
  };
  const within = (most: number): object =>
    Object.fromEntries(
      (["pawl", "bm25", "bm25OnSource"] as const).map((ranker) => [
        ranker,
        share((result) => (result[ranker] ?? Infinity) <= most),
      ]),
    );
  return {
    rows: results.length,
    firstFive: within(FIRST),
    first: within(1),
    shown: share((result) => result.shown),
    meanTokens: Math.round(results.reduce((sum, { tokens }) => sum + tokens, 0) / results.length),
  };
}

const cacheRoot = fs.mkdtempSync(path.join(tmpdir(), "pawl-locate-"));
const results: Result[] = [];
try {
  for (const row of readRows<Row>(data).sort((a, b) => a.repo.localeCompare(b.repo))) {
    if (countsByBlob.size > 20_000) countsByBlob.clear();
    results.push(await measure(row, cacheRoot));
  }
} finally {
  fs.rmSync(cacheRoot, { recursive: true, force: true });
}
const parts = {
  heldOut: summary(results.filter(({ part }) => part === "heldOut")),
  tuning: summary(results.filter(({ part }) => part === "tuning")),
  all: summary(results),
};
console.log(JSON.stringify(parts));
const missed = results.filter(({ pawl }) => (pawl ?? Infinity) > FIRST).map(({ id }) => id);
writeReceipt("locate", COMMAND, { contextTokens: CONTEXT_TOKENS, ...parts, missed });
