// Restores Python docstrings and type annotations, which small models garble or drop.
import { type Definition, definitions } from "../languages/definitions.ts";
import { languageOf } from "../languages/syntax.ts";

const DOCSTRING = /^[rRuU]?("""|''')[\s\S]*?\1/;
const ANNOTATION = /->[^:]{0,200}|:(?:[^,=()[\]]|\[[^=()]{0,200}\]){0,200}|\s/g;

export function docstringOf({ body, end }: Definition, text: string): string | undefined {
  return body && DOCSTRING.exec(text.slice(body.start, end))?.[0];
}

/** `after`, with the docstring and the type annotations of each function as they were `before`. */
export function withOldDocumentation(path: string, before: string, after: string): string {
  if (languageOf(path) !== "python") return after;
  const old = new Map<string, Definition | undefined>();
  const keyOf = ({ parent, name }: Definition): string => `${parent} ${name}`;
  // Two definitions with one name, such as a property's getter and setter, cannot be told apart, so skip them.
  for (const one of definitions(path, before)) old.set(keyOf(one), old.has(keyOf(one)) ? undefined : one);

  return definitions(path, after).reduceRight((text, one) => {
    const was = old.get(keyOf(one));
    if (!was?.body || !one.body) return text;
    const [oldHead, head] = [
      before.slice(was.start, was.body.start).trimEnd(),
      after.slice(one.start, one.body.start).trimEnd(),
    ];
    const isSameHead = oldHead.replace(ANNOTATION, "") === head.replace(ANNOTATION, "");
    const copy = docstringOf(one, after) ?? "";
    return [
      text.slice(0, one.start),
      isSameHead ? oldHead : head,
      text.slice(one.start + head.length, one.body.start),
      (copy && docstringOf(was, before)) || copy,
      text.slice(one.body.start + copy.length),
    ].join("");
  }, after);
}
