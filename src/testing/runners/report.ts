import fs from "node:fs";
import type { CommandResult } from "../../core/site.ts";
import type { ProjectFiles } from "../project.ts";

/** A result as a runner gave it. */
export interface ReportedTest {
  /** From the repository's root. */
  file?: string;
  /** What tells it from namesakes elsewhere, if not its file: a package, say. */
  group?: string;
  name: string;
  /** Still "running" when the command has ended, it never finished. */
  status: "pass" | "fail" | "skip" | "running";
  unloaded?: boolean;
  message?: string;
  /** Text that names the failure's places, innermost first. The message serves if there is none. */
  stack?: string;
  /** The folder, from the root, to which paths in that text are relative. */
  cwd?: string;
}

export interface Reading {
  project: ProjectFiles;
  result: CommandResult;
}

/** Reads one file that a probe left. Undefined means that it tells nothing. */
export type Reader = (report: string, reading: Reading) => Promise<ReportedTest[] | undefined>;

const LONGEST_LINE = 64 * 1024;
const KEPT_CHARACTERS = 4000;

/** A regular file's text, piece by piece. A link, a pipe or a missing file gives nothing. */
export async function* pieces(file: string): AsyncGenerator<string> {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  const handle = await fs.promises.open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK).catch(() => undefined);
  try {
    if (handle && (await handle.stat()).isFile())
      yield* handle.createReadStream({ encoding: "utf8", autoClose: false });
  } finally {
    await handle?.close();
  }
}

/** Splits text that arrives in pieces into lines, and cuts those that are very long. */
export function lineSplitter(onLine: (line: string) => void): (piece: string) => void {
  let open = "";
  return (piece) => {
    const lines = piece.split("\n");
    lines[0] = open.length < LONGEST_LINE ? open + lines[0] : open;
    open = lines.pop() ?? "";
    for (const line of lines) onLine(line.slice(0, LONGEST_LINE));
  };
}

export async function eachLine(file: string, onLine: (line: string) => void): Promise<void> {
  const add = lineSplitter(onLine);
  for await (const piece of pieces(file)) add(piece);
  add("\n");
}

export function parseLine<T>(line: string): Partial<T> {
  try {
    return line.startsWith("{") ? JSON.parse(line) : {};
  } catch {
    // The writer was killed in the middle of it.
    return {};
  }
}

/** `kept` and then `more`, less the middle once that grows long. */
export function append(kept: string | undefined, more: string): string {
  const text = (kept ?? "") + more;
  if (text.length <= 4 * KEPT_CHARACTERS) return text;
  return detached(`${text.slice(0, KEPT_CHARACTERS)}\n…\n${text.slice(-KEPT_CHARACTERS)}`);
}

/** A copy, since a slice keeps alive the whole of the text that it was cut from. */
export function detached(text: string): string {
  return Buffer.from(text).toString();
}

/** The names in a folder that commands could write to, unless they have put a link in its way. */
export function namesIn(folder: string): string[] {
  const isFolder = fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory();
  return isFolder && fs.realpathSync(folder) === folder ? fs.readdirSync(folder).sort() : [];
}
