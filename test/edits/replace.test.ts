import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeFile, encodeLike } from "../../src/edits/encoding.ts";
import { closestLines, replace } from "../../src/edits/replace.ts";

const seeded = { seed: 7, numRuns: 400 };

test.each([
  ["an exact match", "a = 1\nb = 2\n", "b = 2", "b = 3", "a = 1\nb = 3\n"],
  ["$& is literal", "a = 1\n", "1", "'$&$1$$'", "a = '$&$1$$'\n"],
  ["trailing space, which untouched lines keep", "a  \nb\nc\n", "a\nb", "a\nB", "a  \nB\nc\n"],
  [
    "tabs for spaces",
    "f {\n  g {\n    x;\n  }\n}\n",
    "\tg {\n\t\tx;\n\t}",
    "\tg {\n\t\tif (a) {\n\t\t\ty;\n\t\t}\n\t}",
    "f {\n  g {\n    if (a) {\n      y;\n    }\n  }\n}\n",
  ],
  ["spaces for tabs", "f {\n\tg {\n\t\tx\n\t}\n}\n", "g {\n    x\n}", "g {\n    y\n}", "f {\n\tg {\n\t\ty\n\t}\n}\n"],
  [
    "one line without its indentation",
    "def f(v):\n    return v\n",
    "return v",
    "v = g(v)\nreturn v",
    "def f(v):\n    v = g(v)\n    return v\n",
  ],
  [
    "one line, with the rest indented as in the file",
    "def f(v):\n    return v\n",
    "return v",
    "v = g(v)\n    return v",
    "def f(v):\n    v = g(v)\n    return v\n",
  ],
  [
    "a block opened on an unindented line",
    "def f(v):\n    return v\n",
    "return v\n",
    "if v:\n    return v\n",
    "def f(v):\n    if v:\n        return v\n",
  ],
  ["a deleted line", "f {\n  a;\n  b;\n}\n", "a;\n", "", "f {\n  b;\n}\n"],
  ["a last line with no newline", "a\nb", "b\n", "c\n", "a\nc"],
  [
    "straight quotes for curly",
    "// “it” – is\nx = 1\n",
    '// "it" - is\nx = 1',
    '// "it" - is\nx = 2',
    "// “it” – is\nx = 2\n",
  ],
  ["curly quotes for straight", 'x = "a" + b\n', "“a”", "“c”", 'x = "c" + b\n'],
  ["line numbers", "f {\n  a;\n}\n", "2\t  a;\n3\t}", "2\t  b;\n3\t}", "f {\n  b;\n}\n"],
  ["line numbers in the old text alone", "f {\n  a;\n}\n", "2:   a;", "  b;", "f {\n  b;\n}\n"],
  ["line numbers in the new text alone", "f {\n  a;\n}\n", "  a;\n}", "2|   b;\n3| }", "f {\n  b;\n}\n"],
  ["numbers that are the file's own", "1: a\n2: b\n", "1: a\n2: b", "1: c\n2: d", "1: c\n2: d\n"],
])("%s", (_, text, old, fresh, wanted) => {
  expect(replace(text, old, fresh)).toEqual({ kind: "done", text: wanted });
});

test.each([
  ["twice", "a\nb\na\n", "a", "c", "ambiguous"],
  ["twice, under other indentation", "  a\n  b\n\ta\n\tb\n", "a\nb", "c", "ambiguous"],
  ["roughly", "sum += item.price;\n", "sum += item.cost;", "x()", "no-match"],
  ["with other nesting", "if a:\n    b\nc\n", "if a:\n    b\n    c", "d", "no-match"],
  ["made before", "a = 2\n", "a = 1", "a = 2", "already"],
  ["an insertion made before", "a()\nb()\n", "a()", "a()\nb()", "already"],
])("an edit that matches %s is refused", (_, text, old, fresh, kind) => {
  expect(replace(text, old, fresh).kind).toBe(kind);
});

test("the closestLines lines are the file's own", () => {
  const text = `${"other();\n".repeat(20)}sum += item.price;\n${"other();\n".repeat(20)}`;
  expect(closestLines(text, "sum += item.cost;")).toEqual({
    line: 20,
    lines: "other();\nsum += item.price;\nother();",
  });
});

test("an edit under any indentation gives what the exact one would", () => {
  const unit = fc.constantFrom("\t", "  ", "    ");
  fc.assert(
    fc.property(unit, unit, fc.nat(3), fc.nat(3), (real, written, depth, shift) => {
      const block = (step, base, lines) => lines.map(([level, line]) => step.repeat(base + level) + line).join("\n");
      const old = [
        [0, "if a:"],
        [1, "b()"],
        [0, "c()"],
      ];
      const fresh = [
        [0, "if a:"],
        [1, "if z:"],
        [2, "b()"],
        [0, "d()"],
      ];
      const file = (lines) => `top\n${block(real, depth, lines)}\nend\n`;
      expect(replace(file(old), block(written, shift, old), block(written, shift, fresh)).text).toBe(file(fresh));
    }),
    seeded,
  );
});

test("an edit changes no byte outside itself", () => {
  const line = fc.array(fc.constantFrom("a", " ", "\xE9", "\xE8", "\xC3\xA9", "\xFF"), { maxLength: 5 });
  const lines = fc.array(fc.tuple(line, fc.constantFrom("\n", "\r\n")).map(([bytes, end]) => bytes.join("") + end));
  fc.assert(
    fc.property(
      fc.constantFrom("", "\xEF\xBB\xBF"),
      lines,
      lines,
      fc.constantFrom("", "z"),
      (bom, above, below, last) => {
        const file = (word) =>
          Buffer.from(`${bom}${above.join("")}caf\xE9 ${word} th\xE8\r\n${below.join("")}${last}`, "latin1");
        const { text } = replace(decodeFile(file("OLD")), "OLD", "NEW");
        expect(encodeLike(file("OLD"), text)).toEqual(file("NEW"));
      },
    ),
    seeded,
  );
});
