import { randomBytes } from "node:crypto";
import type { Paint, Tone } from "../../commands/command.ts";
import { printable } from "../../core/text.ts";

const CODES: Record<Tone, number> = { good: 32, warn: 33, bad: 31, dim: 2, bold: 1 };

/** An output stream on which only Pawl's own colours act, whatever a model or a file put in the text. */
export class Screen {
  readonly #isColoured: boolean;
  /** Stands for the escape character until the text has been made printable. */
  readonly #marker = randomBytes(8).toString("hex");

  constructor(readonly stream: NodeJS.WriteStream) {
    this.#isColoured = this.isLive && !process.env.NO_COLOR;
    // A closed pipe or terminal must not end a run.
    stream.on("error", () => {});
  }

  /** Whether a line can be redrawn. */
  get isLive(): boolean {
    return this.stream.isTTY === true && process.env.TERM !== "dumb";
  }

  readonly paint: Paint = (tone, text) =>
    this.#isColoured ? `${this.#marker}[${CODES[tone]}m${text}${this.#marker}[0m` : text;

  print(text: string): void {
    if (text) this.stream.write(`${this.#safe(text)}\n`);
  }

  /** Replaces the last, unfinished line. */
  redraw(text: string): void {
    const line = [...printable(text).replace(/\s+/g, " ")].slice(0, (this.stream.columns || 80) - 1).join("");
    // Wrapping is off meanwhile, since wide characters could otherwise spill onto a second line.
    this.stream.write(`\r\x1b[2K\x1b[?7l${this.#safe(this.paint("dim", line))}\x1b[?7h`);
  }

  /** Switches to the terminal's other screen, with no cursor and no wrapping, or back. */
  takeOver(on: boolean): void {
    this.stream.write(on ? "\x1b[?1049h\x1b[?25l\x1b[?7l" : "\x1b[?7h\x1b[?25h\x1b[?1049l");
  }

  /** Replaces all that is shown. */
  page(lines: string[]): void {
    this.stream.write(`\x1b[H${lines.map((line) => `\x1b[2K${this.#safe(line)}`).join("\r\n")}\x1b[J`);
  }

  #safe(text: string): string {
    return printable(text).replaceAll(this.#marker, "\x1b");
  }
}
