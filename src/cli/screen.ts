import { randomUUID } from "node:crypto";
import { fstatSync, writeFileSync } from "node:fs";
import { printable } from "../core/text.ts";
import { cut } from "../features/shared/columns.ts";
import type { Paint, Tone } from "../features/shared/command.ts";
import { wrap } from "./wrap.ts";

const CODES: Record<Tone, number> = { good: 32, warn: 33, bad: 31, dim: 2, bold: 1 };
/** What could steer a terminal, or reorder what it shows. */
const STEERING = /(?![\n\t\f]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** An output stream on which only Pawl's own colours act, whatever a model or a file put in the text. */
export class Screen {
  readonly #isColoured: boolean;
  /** Stands for the escape character until the text has been made safe. No escape code can take in its first character. */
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

  /** Only a terminal has an edge. */
  get columns(): number {
    return this.stream.isTTY ? this.stream.columns || 80 : Number.POSITIVE_INFINITY;
  }

  readonly paint: Paint = (tone, text) =>
    this.#isColoured ? `${this.#marker}[${CODES[tone]}m${text}${this.#marker}[0m` : text;

  print(text: string): void {
    if (text) this.stream.write(`${this.asProse(text)}\n`);
  }

  /** A file gets the text exactly, or else this throws. */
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

  /** With control characters written out, so that a diff hides nothing and JSON means the same. */
  asData(text: string): string {
    return this.#coloured(text.replace(STEERING, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`));
  }

  /** Replaces the last, unfinished line. */
  redraw(text: string): void {
    const line = cut(printable(text).replace(/\s+/g, " "), this.columns - 1);
    // Wrapping is off meanwhile, since the terminal may draw some characters wider than they were counted.
    this.stream.write(`\r\x1b[2K\x1b[?7l${this.#coloured(this.paint("dim", line))}\x1b[?7h`);
  }

  /** Switches to the terminal's other screen, with no cursor and no wrapping, or back. */
  takeOver(on: boolean): void {
    this.stream.write(on ? "\x1b[?1049h\x1b[?25l\x1b[?7l" : "\x1b[?7h\x1b[?25h\x1b[?1049l");
  }

  /** Replaces all that is shown with lines that `asProse` or `asData` gave. */
  page(lines: string[]): void {
    this.stream.write(`\x1b[H${lines.map((line) => `\x1b[2K${line}`).join("\r\n")}\x1b[J`);
  }

  #coloured(text: string): string {
    return text.replaceAll(this.#marker, "\x1b");
  }
}
