import { prompt } from "../core/prompts.ts";
import { findSecrets } from "../core/secrets.ts";
import { listed } from "../core/text.ts";
import type { FileChange, Trees } from "../core/trees.ts";
import type { Gate } from "./gate.ts";

const MAX_BYTES = 20 * 2 ** 20;

export const secretsGate: Gate = {
  name: "secrets",
  async judge({ changes }, { trees, config }) {
    const terms = config.private_terms.map((term) => term.toLowerCase());
    const hasTerm = (text: string): boolean => terms.some((term) => text.toLowerCase().includes(term));
    const found: string[] = [];
    for (const [{ path, before }, lines] of await newLines(trees, changes)) {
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
