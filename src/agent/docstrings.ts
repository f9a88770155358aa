import { type Definition, definitions } from "../code/definitions.ts";
import { languageOf } from "../code/syntax.ts";

const DOCSTRING = /^[rRuU]?("""|''')[\s\S]*?\1/;

export function docstringOf({ body, end }: Definition, text: string): string | undefined {
  return body && DOCSTRING.exec(text.slice(body.start, end))?.[0];
}

/** `after`, with the docstring of each function as it was `before`. A small model that copies one garbles it. */
export function withOldDocstrings(path: string, before: string, after: string): string {
  if (languageOf(path) !== "python") return after;
  const old = new Map<string, Definition | undefined>();
  const keyOf = ({ parent, name }: Definition): string => `${parent} ${name}`;
  // Of two with one name, such as a property's getter and setter, it is not known which is which.
  for (const one of definitions(path, before)) old.set(keyOf(one), old.has(keyOf(one)) ? undefined : one);
  return definitions(path, after).reduceRight((text, one) => {
    const was = old.get(keyOf(one));
    const [kept, copy] = [was && docstringOf(was, before), docstringOf(one, after)];
    return kept && copy && one.body
      ? text.slice(0, one.body.start) + kept + text.slice(one.body.start + copy.length)
      : text;
  }, after);
}
