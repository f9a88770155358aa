import { prompt } from "../core/prompts.ts";
import { CHARS_PER_TOKEN, clip } from "../core/text.ts";

const SHARE_OF_WINDOW = 1 / 5;
const MAX_CHARACTERS = 30_000;

/** How many characters one result may take in a window of this many tokens. */
export function roomIn(window: number): number {
  return Math.min(MAX_CHARACTERS, Math.floor(window * CHARS_PER_TOKEN * SHARE_OF_WINDOW));
}

/** The head and tail of `text`, followed by the words of `hint` if anything was left out. */
export function bounded(text: string, room: number, hint: string): string {
  return text.length <= room ? text : `${clip(text, room)}\n${prompt(`tools#${hint}`)}`;
}

/** The head and tail of a file's lines, with the range to ask for in place of the rest. */
export function viewLines(lines: readonly string[], firstNumber: number, room: number): string {
  const whole = lines.join("\n");
  if (whole.length <= room) return whole;
  const take = (some: readonly string[], budget: number): string[] => {
    const taken: string[] = [];
    let left = budget;
    for (const line of some) {
      const shown = bounded(line, Math.floor(room / 4), "long-line");
      left -= shown.length + 1;
      if (left < 0) break;
      taken.push(shown);
    }
    return taken;
  };
  const head = take(lines, room * 0.7);
  const tail = take(lines.slice(head.length).reverse(), room * 0.3).reverse();
  const [start, end] = [firstNumber + head.length, firstNumber + lines.length - tail.length - 1];
  return [...head, ...(start <= end ? [prompt("tools#more-lines", { start, end })] : []), ...tail].join("\n");
}
