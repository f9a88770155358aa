// Small slips, of the kinds that people and models make.

/** Spaces around an operator keep generics, arrows and pointers out of it. */
const SLIPS: [RegExp, string][] = [
  [/ <= /, " < "],
  [/ >= /, " > "],
  [/ < /, " <= "],
  [/ > /, " >= "],
  [/ ==(?==? )/, " !="],
  [/ !=(?==? )/, " =="],
  [/ && /, " || "],
  [/ \|\| /, " && "],
  [/ and /, " or "],
  [/ or /, " and "],
  [/ \+(?==? )/, " -"],
  [/ -(?==? )/, " +"],
  [/ \* /, " + "],
  [/ \/ /, " * "],
  [/\bmin\(/, "max("],
  [/\bmax\(/, "min("],
  [/\btrue\b/, "false"],
  [/\bfalse\b/, "true"],
  [/\bTrue\b/, "False"],
  [/\bFalse\b/, "True"],
  [/\bnot /, ""],
  [/(?<=[( ])!(?=[\w(])/, ""],
  [/(?<![\w.])0(?![\w.])/, "1"],
  [/(?<![\w.])1(?![\w.])/, "2"],
];
const NO_LOGIC = /^\s*(\/\/|\/\*|\*|#|import\b|from\b|use\b)/;

/** The line with one slip in it, in each way that fits. */
export function slipsOf(line: string): string[] {
  if (NO_LOGIC.test(line)) return [];
  return SLIPS.filter(([pattern]) => pattern.test(line)).map(([pattern, slip]) => line.replace(pattern, slip));
}
