// Terminal output: text that is safe to print, wrapping, and the progress line.
import { randomUUID } from "node:crypto";
import { fstatSync, writeFileSync } from "node:fs";
import type { RunEvent } from "../core/events.ts";
import { printable } from "../core/text.ts";
import { displayWidth, grouped, truncate } from "../features/shared/columns.ts";
import type { Paint, Tone } from "../features/shared/command.ts";
import { describeEvent } from "../features/shared/report.ts";

const CODES: Record<Tone, number> = { good: 32, warn: 33, bad: 31, dim: 2, bold: 1 };
/** Control characters and bidirectional overrides. */
const CONTROL = /(?![\n\t\f]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** With less room than this beside a label, the text goes below it. */
const MIN_TEXT_WIDTH = 20;
/** A command for the user to copy, which a line break would spoil. */
const COMMAND = /`[^`]{1,200}`|(?<=^|: )(?:\w+=\S+ )?(?:pawl|git merge|npm install) (?!.*\. ).*/g;
/** What comes before a line's text: a bullet, or everything up to the last gap between columns. */
const LABEL = /^ *(?:[-*|]|\d+\.) |^(?:.{0,200}[^ .?!])? {2,}(?=\S)/;

/** An output stream that lets Pawl's own colours through, and no escape code from a model or a file. */
export class Screen {
  readonly #isColoured: boolean;
  /** A placeholder for ESC while the text is sanitised. It starts with a character that no escape sequence can absorb. */
  readonly #marker = `\ue000${randomUUID()}`;

  constructor(readonly stream: NodeJS.WriteStream & { fd?: number }) {
    this.#isColoured = this.isLive && !process.env.NO_COLOR;
    // A closed pipe or terminal must not end a run.
    stream.on("error", () => {});
  }

  /** Whether a line can be redrawn. */
  get isLive(): boolean {
    return this.stream.isTTY === true && process.env.TERM !== "dumb";
  }

  /** Unlimited for a pipe or a file. */
  get columns(): number {
    return this.stream.isTTY ? this.stream.columns || 80 : Number.POSITIVE_INFINITY;
  }

  readonly paint: Paint = (tone, text) =>
    this.#isColoured ? `${this.#marker}[${CODES[tone]}m${text}${this.#marker}[0m` : text;

  print(text: string): void {
    if (text) this.stream.write(`${this.asProse(text)}\n`);
  }

  /** Writes exact bytes to a file, and throws if that fails. Escapes control characters anywhere else. */
  printData(text: string): void {
    const { fd } = this.stream;
    if (!text) return;
    if (fd !== undefined && fstatSync(fd).isFile()) writeFileSync(fd, `${text}\n`);
    else this.stream.write(this.asData(`${text}\n`));
  }

  /** Wrapped, and without control characters. */
  asProse(text: string): string {
    return wrap(this.#coloured(printable(text)), this.columns);
  }

  /** Escapes control characters, so that a diff hides nothing and JSON keeps its meaning. */
  asData(text: string): string {
    return this.#coloured(text.replace(CONTROL, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`));
  }

  /** Replaces the last, unfinished line. */
  redraw(text: string): void {
    const line = truncate(printable(text).replace(/\s+/g, " "), this.columns - 1);
    // Wrapping is off meanwhile, since the terminal may draw some characters wider than they were counted.
    this.stream.write(`\r\x1b[2K\x1b[?7l${this.#coloured(this.paint("dim", line))}\x1b[?7h`);
  }

  /** Enters or leaves the terminal's alternate screen, with the cursor hidden and wrapping off. */
  setFullScreen(on: boolean): void {
    this.stream.write(on ? "\x1b[?1049h\x1b[?25l\x1b[?7l" : "\x1b[?7h\x1b[?25h\x1b[?1049l");
  }

  /** Replaces the whole screen. The lines must come from `asProse` or `asData`. */
  page(lines: string[]): void {
    this.stream.write(`\x1b[H${lines.map((line) => `\x1b[2K${line}`).join("\r\n")}\x1b[J`);
  }

  #coloured(text: string): string {
    return text.replaceAll(this.#marker, "\x1b");
  }
}

/** Wraps long lines with a hanging indent. Fenced code is left as it is. */
export function wrap(text: string, columns: number): string {
  if (columns === Number.POSITIVE_INFINITY) return text;
  let isCode = false;
  const lines = text.split("\n").map((line) => {
    if (/^\S{0,5}```/.test(line)) isCode = !isCode;
    return isCode || line.includes("\t") || displayWidth(line) <= columns ? line : wrapLine(line, columns);
  });
  return lines.join("\n");
}

function wrapLine(line: string, columns: number): string {
  // Loaded only when needed, like string-width.
  const wrapAnsi: typeof import("wrap-ansi").default = require("wrap-ansi").default;
  const label = LABEL.exec(line)?.[0] ?? "";
  const text = line.slice(label.length).replace(COMMAND, (command) => command.replaceAll(" ", "\u00a0"));
  const needed = Math.max(MIN_TEXT_WIDTH, displayWidth(text.split(" ")[0] ?? ""));
  const isBeside = displayWidth(label) <= Math.max(4, columns - needed);
  const indent = isBeside ? displayWidth(label) : 4;
  const rows = wrapAnsi(text, columns - indent)
    .split("\n")
    .map((row, at) => {
      // A row with one long word is indented less, so that the terminal need not break it.
      const padding = " ".repeat(Math.max(0, Math.min(indent, columns - displayWidth(row))));
      return (at === 0 && isBeside ? label : padding) + row.replaceAll("\u00a0", " ");
    });
  return (isBeside || !label.trim() ? rows : [wrap(label.trimEnd(), columns), ...rows]).join("\n");
}

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;

/** In a terminal, a spinner line below the lines worth keeping. In a pipe, a plain line for each step. */
export class ProgressDisplay {
  readonly #began = Date.now();
  readonly #now = { phase: "", tool: "", tests: "" };
  #tokens = 0;
  #lastLine = "";
  #hasPrinted = false;
  #isStopping = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly screen: Screen) {}

  show(event: RunEvent): void {
    const line = describeEvent(event, this.screen.paint);
    if (event.type === "warning" && line === this.#lastLine) return;
    this.#lastLine = line ?? this.#lastLine;
    if (this.screen.isLive) this.#update(event, line);
    else this.screen.print(line ?? "");
  }

  #update(event: RunEvent, line: string | undefined): void {
    if (event.type === "phase") Object.assign(this.#now, { phase: line, tool: "" });
    if (event.type === "tool") this.#now.tool = event.name;
    if (event.type === "tests") this.#now.tests = `${event.passed} passed, ${event.failed} failed`;
    if (event.type === "reply") this.#tokens += event.usage.inputTokens + event.usage.outputTokens;
    if (line && event.type !== "phase" && event.type !== "tests") {
      this.screen.redraw("");
      this.screen.print(line);
      this.#hasPrinted = true;
    }
    if (this.#now.phase) this.#timer ??= setInterval(() => this.#draw(), FRAME_MS).unref();
  }

  stopping(): void {
    this.#isStopping = true;
    // The terminal has echoed ^C.
    if (this.screen.isLive) this.screen.redraw("");
  }

  /** Leaves a blank line between the steps and the result. */
  end(): void {
    this.pause();
    if (this.#hasPrinted) this.screen.stream.write("\n");
  }

  /** Clears the live line, until the next event. */
  pause(): void {
    if (this.#timer) this.screen.redraw("");
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #draw(): void {
    const elapsed = Date.now() - this.#began;
    const tokens = this.#tokens > 0 && `${grouped(this.#tokens)} tokens`;
    const doing = [...Object.values(this.#now), tokens, `${Math.floor(elapsed / 1000)} s`].filter(Boolean);
    const parts = this.#isStopping ? ["stopping", "Ctrl-C again does not wait"] : doing;
    this.screen.redraw(`${FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length]} ${parts.join(" · ")}`);
  }
}
