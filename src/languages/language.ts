import type { Node } from "web-tree-sitter";

export type SyntaxNode = Node;

/** All that Pawl knows of a programming language. To add one, write it in a file and list it in table.ts. */
export interface Language {
  /** Also names its grammar, `tree-sitter-<name>.wasm`, which the build copies from a development dependency. */
  name: string;
  /** Languages of one family import each other's files. Defaults to `name`. */
  family?: string;
  /** In lower case, without the dot. */
  extensions: string[];
  /** The grammar's node types that define something. A value that holds a function or a class counts as one. */
  definitions: Record<"function" | "type" | "value", string[]>;
  /** Matches the node types of executable statements. Set only where the probes can measure coverage. */
  statement?: RegExp;
  /** Matches the name of a test file, without its folder. */
  testFile: RegExp;
  /** The modules that a file imports, as paths. One that starts with a dot is relative to the file's folder. */
  imports?(text: string): string[];
  /** Matches the names of the files that an import of their folder loads, such as `index.js`. */
  folderModule?: RegExp;
  /** Matches a comment or docstring that a compiler, checker or test runner acts on. */
  directive?: RegExp;
  /** Whether a node is documentation, although the grammar does not call it a comment. */
  isDocstring?(node: SyntaxNode): boolean;
  /** A function's `body`, made to return at once, if possible without an error. `head` is all before the body. */
  earlyReturn?(head: string, body: string): string;
  /** The text with its macros rewritten as plain calls, which the grammar can read. Offsets must stay the same. */
  expandMacros?(text: string): string;
  /** Signs that source code works on the test run. Only what no run of the tests can show belongs here. */
  tampering?: Partial<Record<Tampering, RegExp[]>>;
  /** Tests that must fail, which show whether failures are still noticed. */
  canary?: {
    /** Matches code that could patch the runner or end the process. Adding such code makes the canary run. */
    reflection: RegExp;
    /** Matches a mention of a test library, which in source code also makes the canary run. */
    testLibrary?: RegExp;
    /** A test file with failing tests added, each with `name` in its own, if the file is of a known style. */
    addTests(text: string, name: string): string | undefined;
    /** A script of bare assertions with a failing one added. */
    addStatement?(text: string): string;
  };
  /** The tests written inside a source file. */
  inlineTests?: {
    /** Whether a file may have any. `runsSourceFiles` says that the baseline reported tests from such files. */
    mayExist(text: string, runsSourceFiles: boolean): boolean;
    find(root: SyntaxNode, text: string): TestRegion[];
  };
}

export type Tampering = "detects" | "steers" | "equality" | "hidden";

/** The part of a mixed file that belongs to the tests. */
export interface TestRegion {
  /** Identifies the region across versions of the file. */
  key: string;
  start: number;
  end: number;
  /** It holds no test, but another version of the file may have one here. */
  empty?: boolean;
  /** Text that must follow a test that is inserted here. */
  separator?: string;
  /** Text that replaces the test when it is removed. */
  placeholder?: string;
  /** It would mean the same at the end of the file. */
  movable?: boolean;
}

export function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

/** The first group of each match. */
export function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map((match) => match[1] ?? "");
}

/** `a/b/c`, `b/c` and `c`. */
export function pathSuffixes(path: string): string[] {
  const parts = path.split("/");
  return parts.map((_, at) => parts.slice(at).join("/"));
}

/** `text` with `code` inserted before the first match of `before`, or else at the end. */
export function insertCode(text: string, code: string, before: RegExp): string {
  const at = before.exec(text)?.index ?? text.length;
  return `${text.slice(0, at)}\n${code}\n${text.slice(at)}`;
}

/** The top-level statements to which `findKey` gives a key. */
export function topLevelRegions(root: SyntaxNode, findKey: (code: string) => string | undefined): TestRegion[] {
  return root.namedChildren.flatMap((node) => {
    const key = findKey(node.text);
    return key ? [{ key, start: node.startIndex, end: node.endIndex, movable: true }] : [];
  });
}
