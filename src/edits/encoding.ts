// Models see and edit normalised text. Saving restores what that hides: a BOM, CRLF, UTF-16 and invalid UTF-8.

const BOM = "\xEF\xBB\xBF";
const UTF16_BY_BOM: Partial<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };

/** Text with LF line ends and no BOM. */
export function normaliseText(text: string): string {
  return text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}

export function decodeFile(bytes: Buffer): string {
  return normaliseText(decode(bytes));
}

/** Encodes `text`, which is an edit of `decodeFile(original)`. Each unchanged line keeps its bytes. */
export function encodeLike(original: Buffer, text: string): Buffer {
  const utf16 = UTF16_BY_BOM[original.toString("hex", 0, 2)];
  if (!utf16) return encodeUtf8Like(original, text);
  const bytes = Buffer.from(encodeUtf8Like(Buffer.from(decode(original)), text).toString(), "utf16le");
  return utf16 === "utf-16be" ? bytes.swap16() : bytes;
}

function decode(bytes: Buffer): string {
  return new TextDecoder(UTF16_BY_BOM[bytes.toString("hex", 0, 2)], { ignoreBOM: true }).decode(bytes);
}

function encodeUtf8Like(original: Buffer, text: string): Buffer {
  // As latin1, one character is one byte.
  const raw = original.toString("latin1");
  const bom = raw.startsWith(BOM) ? BOM : "";
  const rawLines = splitLines(raw.slice(bom.length));
  const oldLines = splitLines(decodeFile(original));
  const newLines = splitLines(text);

  const shorter = Math.min(oldLines.length, newLines.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && oldLines[head] === newLines[head]) head++;
  while (head + tail < shorter && oldLines.at(-1 - tail) === newLines.at(-1 - tail)) tail++;

  const replaced = rawLines.slice(head, rawLines.length - tail);
  const neighbour = [rawLines[head], rawLines[head - 1], rawLines[0]].find((line) => line?.endsWith("\n"));
  const lineEnd = neighbour?.endsWith("\r\n") ? "\r\n" : "\n";
  const oldLine = bytesByText(replaced);
  const oldWord = bytesByText(replaced.flatMap((line) => line.match(/[\w\x80-\xFF]+/g) ?? []));
  const encodeWord = (word: string): string => oldWord(word) ?? Buffer.from(word).toString("latin1");
  const middle = newLines
    .slice(head, newLines.length - tail)
    .map((line) => oldLine(line) ?? line.replace(/[\w\x80-\uFFFF]+/g, encodeWord).replace("\n", lineEnd));
  const lines = [...rawLines.slice(0, head), ...middle, ...rawLines.slice(rawLines.length - tail)];
  return Buffer.from(bom + lines.join(""), "latin1");
}

function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Looks up original bytes by the text that they decode to. Each piece is returned once, in order. */
function bytesByText(pieces: string[]): (text: string) => string | undefined {
  const byText = new Map<string, string[]>();
  for (const piece of pieces.toReversed()) {
    const text = Buffer.from(piece, "latin1").toString().replace("\r\n", "\n");
    const alike = byText.get(text) ?? [];
    alike.push(piece);
    byText.set(text, alike);
  }
  return (text) => byText.get(text)?.pop();
}
