// What the author is told about the project that it works in: its rules, its layout and its commands.
import path from "node:path";
import { prompt } from "../core/prompts.ts";
import { clip, decodeText, listed, paragraphs } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { TestRunner } from "../testing/test-runner.ts";
import { SHELL } from "../tools/shell.ts";
import type { RunContext } from "./record.ts";

/** Captures the folder that the file applies to. */
const RULES_FILE = /^(|.*?\/)(?:agents\.md|(?:\.claude\/)?claude\.md)$/i;
/** The layout names one file or folder for each this many tokens of the window. */
const TOKENS_PER_NAME = 1000;
const MAX_NAMES = 40;

/**
 * Reads AGENTS.md and CLAUDE.md from the starting tree, which the author cannot change. Each call of the result
 * gives the rules of the folders above `paths` that no earlier call gave.
 */
export async function rulesReader(
  { store, repository, emit }: RunContext,
  start: TreeId,
  maxChars: number,
): Promise<(paths: string[]) => Promise<string>> {
  const unread = new Set((await store.entries(start)).filter((entry) => RULES_FILE.test(entry.path)));
  const sent = new Set([""]);
  return async (paths) => {
    const folders = paths.map((one) => `${path.relative(repository.root, path.resolve(repository.root, one))}/`);
    const files: { file: string; text: string }[] = [];
    for (const entry of unread) {
      if (!folders.some((folder) => folder.startsWith(entry.path.replace(RULES_FILE, "$1")))) continue;
      unread.delete(entry);
      const bytes = await store.read(start, entry.path);
      const target = entry.mode === "120000" && path.join(path.dirname(entry.path), String(bytes));
      const text = decodeText(target ? await store.read(start, target) : bytes).trim();
      // CLAUDE.md is often a link to AGENTS.md, or a copy of it.
      if (!sent.has(text)) files.push({ file: entry.path, text });
      sent.add(text);
    }
    // Short files go whole, and long ones share what is left.
    const limits = new Map<string, number>();
    let left = maxChars;
    for (const [at, { file, text }] of files.toSorted((a, b) => a.text.length - b.text.length).entries()) {
      limits.set(file, Math.floor(left / (files.length - at)));
      left -= Math.min(text.length, limits.get(file) ?? 0);
    }
    const sections = files.map(({ file, text }) => {
      const rules = clip(text, limits.get(file) ?? 0);
      if (rules === text) return prompt("author#rules", { file, rules });
      emit({ type: "warning", text: `${file} is too long for the model's window, so its middle was left out.` });
      return prompt("author#rules-cut", { file, rules });
    });
    return paragraphs(...sections);
  };
}

/** For an author that has a shell. A smaller window gets fewer names. */
export async function describeSurroundings(
  { store, config: { sandbox } }: RunContext,
  tree: TreeId,
  { suite, checks }: Pick<TestRunner, "suite" | "checks">,
  window: number,
): Promise<string> {
  const paths = (await store.entries(tree)).map((entry) => entry.path).filter((file) => !file.startsWith("."));
  const command = ({ command, cwd }: { command: string; cwd: string }): string =>
    path.normalize(cwd) === "." ? `\`${command}\`` : `\`${command}\` in ${cwd}`;
  const lines = [
    prompt("author#layout", { names: outline(paths, Math.min(MAX_NAMES, Math.ceil(window / TOKENS_PER_NAME))) }),
    suite && prompt("author#test-command", { command: command(suite) }),
    checks.length > 0 && prompt("author#lint-commands", { commands: checks.map(command).join(", ") }),
    prompt("author#shell", { shell: path.basename(SHELL) }),
    !sandbox.network && sandbox.backend !== "none" && prompt("author#offline"),
  ];
  return lines.filter(Boolean).join("\n");
}

/** The paths, cut to the greatest depth at which they fit in `maxNames`. If none fits, folders go first. */
function outline(paths: string[], maxNames: number): string {
  const atDepth = (depth: number): string[] => {
    const prefix = new RegExp(`^((?:[^/]*/){${depth}}).*`, "s");
    return [...new Set(paths.map((file) => file.replace(prefix, "$1")))];
  };
  const names = [3, 2].map(atDepth).find(({ length }) => length <= maxNames) ?? atDepth(1);
  const foldersFirst = names.sort((a, b) => Number(b.endsWith("/")) - Number(a.endsWith("/")));
  return listed(foldersFirst, maxNames);
}
