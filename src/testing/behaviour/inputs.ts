// Inputs that come from no test: examples in documentation, and arguments guessed from how a function uses them.
import type { Example } from "../../../probes/behaviour/protocol.ts";
import { captures } from "../../languages/language.ts";
import { type AffectedFunction, parameterName } from "./source.ts";

const GUESSES = 40;
const NUMBERS = [0, 1, 2, 3, 7, 10, 250];
const STRINGS = ["a", "Hello World", "kim@example.org", "a,b", "12", "dir/file.txt"];

/** What may stand between a call and its result, as in `f(1) // => 2` or `f(1) should return 2`. */
const ARROW =
  /^[;`]*\s*(?:(?:\/\/|#|\*)\s*)*(?:(=>|->|→|===?|returns?:?|(?:should|must) (?:return|be|give|equal))\s*)?`?/;
const RESULT =
  /^(-?\d[\d.]*(?<!\.)|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|true|false|null|True|False|None|[[{].*[\]}])(?=`|[.,;]?\s*($|\*\/)|[.,;] [a-z]| and )/im;

/** The calls of these functions that a text shows, each with the result that it gives for it, if any. */
export function findExamples(text: string, source: Example["source"], functions: AffectedFunction[]): Example[] {
  return [...text.matchAll(/(?<![\w$.])(?:\w+\.)?([\w$]+)\(/g)].flatMap(({ 0: head, 1: name, index }) => {
    const path = functions.find((one) => one.id === name)?.file.path;
    const end = path && closingBracket(text, index + head.length);
    // The Python probe reads doctests itself.
    if (!path || !end || (source === "comment" && /(>>>|\.\.\.) .*$/.test(text.slice(Math.max(0, index - 200), index))))
      return [];
    const rest = text.slice(end, end + 400);
    const [gap = "", arrow = ""] = ARROW.exec(rest) ?? [];
    // An issue often shows the wrong result, so only a demand counts there.
    const isPromise =
      source === "task"
        ? /should|must/.test(arrow)
        : arrow !== "" || /\/\/|#/.test(gap) || text.endsWith(">>> ", index);
    const expected = isPromise ? RESULT.exec(rest.slice(gap.length).split("\n")[0] ?? "")?.[0] : undefined;
    return [
      { path, source, call: name + text.slice(index + head.length - 1, end).replace(/\n\s*\*/g, "\n"), expected },
    ];
  });
}

function closingBracket(text: string, start: number): number | undefined {
  let depth = 1;
  for (const { 0: token, index } of text.slice(start, start + 500).matchAll(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|[()]/g)) {
    depth += token === "(" ? 1 : token === ")" ? -1 : 0;
    if (depth === 0) return start + index + 1;
  }
  return undefined;
}

/** Lists of arguments for `parameters`, judging their types by their annotations and by their use in `code`. */
export function guessArguments(
  parameters: string[],
  code: string,
  constants: (string | number)[],
  isPython: boolean,
): unknown[][] {
  let state = 1;
  const pick = <Item>(items: readonly Item[]): Item => {
    state = (state * 48271) % 0x7fffffff;
    return items[state % items.length] as Item;
  };
  const numbers = [...NUMBERS, ...constants.filter((value) => typeof value === "number")];
  const words = constants.filter((value) => typeof value === "string");

  const guess = (name: string, declaration: string, depth: number): unknown => {
    const it = `(?<![\\w.])${name.replace(/\W/g, "\\$&").replaceAll("\\.", "\\??\\.")}`;
    const uses = (pattern: string): string[] =>
      captures(
        code,
        new RegExp(
          pattern.replaceAll("@", () => it),
          "g",
        ),
      );
    const isUsed = (pattern: string): boolean => uses(pattern).length > 0;
    const compared = uses(`@ [=!]==? ["'](.*?)["']`);
    if (compared.length > 0) return pick([...compared, ...compared, ...words, "a"]);
    if (/^\W*(bool|true|false)/i.test(declaration)) return pick([true, false]);
    if (/^\W*(number|int|float|\d)(?!\w*\[)/.test(declaration)) return pick(numbers);
    if (
      /^\W*str(ing)?\b(?!\[)|^ *= *["']/.test(declaration) ||
      isUsed(`@\\.(split|trim|to\\w+Case|lower|upper|r?strip|replace|(starts|ends)[wW]ith|match|pad)`)
    )
      return pick([...STRINGS, ...words]);
    if (
      /\[\]|list|array|sequence|iterable/i.test(declaration) ||
      isUsed(
        `@\\.(map|filter|reduce|some|every|find|forEach|join|includes|length|sort)\\b|(\\b(of|in) |\\.\\.\\.|\\b(len|sum|sorted|max|min)\\()@(?![\\w.[])`,
      )
    ) {
      const [item = ""] = [...uses(`(\\w+) (?:of|in) @`), ...uses(`@\\.\\w+\\(\\(?(?:\\w+, )?(\\w+)\\)? =>`)];
      const member = (): unknown =>
        item && depth < 2
          ? guess(item, "", depth + 1)
          : pick<unknown>(isUsed(`@\\.includes|["'] in @`) ? [...words, "a"] : numbers);
      const mayBeText = declaration === "" && !isUsed(`@\\.(?!length|includes)\\w`);
      return mayBeText && pick([true, false]) ? pick(STRINGS) : Array.from({ length: pick([1, 2, 3]) }, member);
    }
    const fields = [...uses(`@(\\??\\.\\w+)(?![\\w(])`), ...uses(`@(\\[["']\\w+["']\\]|\\.get\\(["']\\w+["']\\)?)`)];
    if (fields.length > 0 && depth < 2) {
      const key = (field: string): string =>
        isPython && /^\.\w+$/.test(field) ? field : (/\w+(?=\W*$)/.exec(field)?.[0] ?? "");
      return Object.fromEntries(
        fields.map((field) => [key(field), guess(name + field.replace("?", ""), "", depth + 1)]),
      );
    }
    if (isUsed(`@ [-*/%<>]|[-*/%<>+]=? @(?![\\w.])`)) return pick(numbers);
    if (isUsed(`@ [=!]==? |[=!]==? @`)) return pick(["a", "b"]);
    return isUsed(`(if \\(?|not |!|&& |\\|\\| |and |or |return )@(\\)|:|;| \\?| &&| \\|\\|| and| or|\\n)`)
      ? pick([true, false])
      : pick([...STRINGS, ...words]);
  };

  const positional = parameters.slice(
    0,
    (parameters.findIndex((text) => /^(\*|\.\.\.)/.test(text)) + 1 || Infinity) - 1,
  );
  const guessParameter = (text: string): unknown => {
    const name = parameterName(text);
    if (name) return guess(name, text.slice(text.indexOf(name) + name.length), 0);
    const fields = captures(text.replace(/\}.*/s, ""), /[{,]\s*(\w+)/g);
    return Object.fromEntries(fields.map((field) => [field, guess(field, "", 1)]));
  };
  // Every other guess leaves out the parameters that have defaults.
  const required = positional.filter((text) => !/^\w+\?|=(?!>)/.test(text));
  return Array.from({ length: GUESSES }, (_, index) => (index % 4 < 2 ? positional : required).map(guessParameter));
}
