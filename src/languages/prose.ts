// Recognises changes that cannot affect what a program does.
import type { Language, SyntaxNode } from "./language.ts";
import { withSyntax } from "./syntax.ts";
import { findLanguage } from "./table.ts";
import { isTestPath } from "./test-paths.ts";

const MARKUP = /\.(md|markdown|rst|adoc|asciidoc|rdoc)$/i;
const NAMED_TEXT =
  /(^|\/)(readme|change(s|log)|history|news|licen[cs]e|copying|notice|authors|contribut(ing|ors)|thanks)(-\w+)?(\.txt)?$/i;
const IN_DOCS =
  /(^|\/)(docs?|documentation|changelog\.d)\/(.*\/)?(?!requirements|constraints|CMakeLists)[^/]*\.(txt|mdx|png|jpe?g|gif|svg)$/i;
/** Text in these folders is usually read by the program. */
const RUNTIME_FOLDER = /(^|\/)(prompts?|templates?|resources|locales?)\/(?!readme)/i;

/** Whether a file is documentation, by its path. */
export function isProse(path: string): boolean {
  if (isTestPath(path)) return /(^|\/)readme(\.\w+)?$/i.test(path) && !findLanguage(path);
  return (MARKUP.test(path) || NAMED_TEXT.test(path) || IN_DOCS.test(path)) && !RUNTIME_FOLDER.test(path);
}

/**
 * Whether two versions of a file differ only in comments, docstrings and layout. Doctests and comments that steer a
 * tool, such as `@ts-ignore`, count as code. False where that cannot be known.
 */
export function changesOnlyComments(path: string, before: string, after: string): boolean {
  const language = findLanguage(path);
  if (!language) return false;
  const [old, now] = [before, after].map((text) => withSyntax(path, text, (root) => listCode(root, language)));
  return old !== undefined && old === now;
}

/** The tree's shape and tokens. The shape matters because indentation and line ends can change it. */
function listCode(root: SyntaxNode, language: Language): string {
  const readsOwnDocs = root.text.includes("__doc__");
  const code: string[] = [];
  const pending: (SyntaxNode | undefined)[] = [root];
  while (pending.length > 0) {
    const node = pending.pop();
    if (!node) code.push(")");
    else if (node.type.endsWith("comment") || (!readsOwnDocs && language.isDocstring?.(node))) {
      if (language.directive?.test(node.text)) code.push(node.text);
    } else if (node !== root && (node.childCount === 0 || node.isError || /string/.test(node.type))) {
      code.push(node.text.replaceAll("\r\n", "\n"));
    } else {
      code.push(node.type);
      pending.push(undefined);
      for (const child of node.children.toReversed()) pending.push(child);
    }
  }
  return code.join("\0");
}
