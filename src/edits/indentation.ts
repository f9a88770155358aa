export function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}

export function isBlank(line: string): boolean {
  return line.trim() === "";
}

/** One level of indentation in these lines: a tab, or the commonest step to the right. */
export function indentUnit(lines: readonly string[]): string | undefined {
  const votes = new Map<string, number>();
  let above: string | undefined;
  for (const line of lines) {
    // The stars of a block comment are indented by one extra column.
    if (isBlank(line) || line.trimStart().startsWith("*")) continue;
    const indent = indentOf(line);
    const step = indent.startsWith("\t") ? "\t" : indent.slice((above ?? indent).length);
    if (step) votes.set(step, (votes.get(step) ?? 0) + 1);
    above = indent;
  }
  return [...votes].sort((a, b) => b[1] - a[1] || a[0].length - b[0].length)[0]?.[0];
}

/**
 * Converts a model's indentation to the file's. `known` maps some of the model's indents to the file's. Any other is
 * computed from the nearest of those, with one level of `to` for each level of `from`.
 */
export function reindenter(known: ReadonlyMap<string, string>, from = "", to = ""): (line: string) => string {
  const [written, real] = from && to ? [from, to] : [" ", " "];
  const pairs = [...known].sort(([a], [b]) => a.length - b.length);
  return (line) => {
    if (isBlank(line)) return "";
    const indent = indentOf(line);
    const [anchor, base] = pairs.findLast(([own]) => own.length <= indent.length) ?? pairs[0] ?? ["", ""];
    const deeper = indent.length - anchor.length;
    const levels = Math.trunc(deeper / written.length);
    const added = from && to ? real.repeat(Math.max(0, levels)) + " ".repeat(Math.max(0, deeper % written.length)) : "";
    if (deeper >= 0) return base + (added || indent.slice(anchor.length)) + line.trimStart();
    return base.slice(0, Math.max(0, base.length + levels * real.length)) + line.trimStart();
  };
}
