// Reads a file that a person wrote for Pawl, and that a repository may have put there.
import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import { explain, PawlError } from "../core/errors.ts";
import { lineAt } from "../core/text.ts";

/** With LF line ends and no BOM. A byte that is not UTF-8 is refused, as a guess would silently change a name. */
export function readSource(file: string, maxKilobytes: number): string {
  try {
    const stats = fs.statSync(file);
    if (!stats.isFile()) throw new Error("it is not a file");
    if (stats.size > maxKilobytes * 1024) throw new Error(`it is over ${maxKilobytes} KiB`);
    const bytes = fs.readFileSync(file);
    const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
    if (isUtf8(bytes) && !bytes.includes(0)) return text;
    throw new Error(`line ${lineAt(text, text.search(/[\0\ufffd]/))} is not UTF-8 text`);
  } catch (error) {
    throw new PawlError(
      `${file} cannot be read: ${explain(error)}.`,
      "Save it as a UTF-8 text file that you can read.",
    );
  }
}

/** Settings that were copied from a web page hold no-break spaces, which no parser or shell takes for spaces. */
export function plainSpaces(text: string): string {
  return text.replaceAll("\u00a0", " ");
}
