// Models see and edit plain text. What that hides of a file (a BOM, CRLF, bytes that are not UTF-8) is put back here.

const BOM = "\xEF\xBB\xBF";

/** Text with LF line ends and no BOM. */
export function plain(text: string): string {
  return text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}

/** The bytes of `text`, which is an edit of `plain(original)`. Each line that stays keeps the bytes that it had. */
export function restore(original: Buffer, text: string): Buffer {
  // As latin1, one character is one byte.
  const raw = original.toString("latin1");
  const bom = raw.startsWith(BOM) ? BOM : "";
  const had = linesOf(raw.slice(bom.length));
  const seen = linesOf(plain(original.toString()));
  const wanted = linesOf(text);

  const most = Math.min(seen.length, wanted.length);
  let head = 0;
  let tail = 0;
  while (head < most && seen[head] === wanted[head]) head++;
  while (head + tail < most && seen.at(-1 - tail) === wanted.at(-1 - tail)) tail++;

  const replaced = had.slice(head, had.length - tail);
  const neighbour = [had[head], had[head - 1], had[0]].find((line) => line?.endsWith("\n"));
  const lineEnd = neighbour?.endsWith("\r\n") ? "\r\n" : "\n";
  const oldLine = recall(replaced);
  const oldWord = recall(replaced.flatMap((line) => line.match(/[\w\x80-\xFF]+/g) ?? []));
  const encodeWord = (word: string): string => oldWord(word) ?? Buffer.from(word).toString("latin1");
  const middle = wanted
    .slice(head, wanted.length - tail)
    .map((line) => oldLine(line) ?? line.replace(/[\w\x80-\uFFFF]+/g, encodeWord).replace("\n", lineEnd));
  return Buffer.from([bom, ...had.slice(0, head), ...middle, ...had.slice(had.length - tail)].join(""), "latin1");
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Gives each piece back once, in order, when asked for the text that it reads as. */
function recall(pieces: string[]): (text: string) => string | undefined {
  const byText = new Map<string, string[]>();
  for (const piece of pieces.toReversed()) {
    const text = Buffer.from(piece, "latin1").toString().replace("\r\n", "\n");
    const alike = byText.get(text) ?? [];
    alike.push(piece);
    byText.set(text, alike);
  }
  return (text) => byText.get(text)?.pop();
}
