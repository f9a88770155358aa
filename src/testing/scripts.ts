// Follows a command through package scripts, makefiles and shell scripts, to see what it will run.
import path from "node:path";
import picomatch from "picomatch";
import { parse } from "shell-quote";
import { type ProjectFiles, parentOf } from "./project.ts";

interface Script {
  file: string;
  text: string;
  cwd: string;
}

const MAX_SCRIPTS = 500;
const MAX_RECIPE_LENGTH = 100_000;
const MANAGERS = /^(npm|pnpm|yarn|bun|npm-run-all|run-s|run-p|turbo|lerna|concurrently)$/;
const ALL_WORKSPACES = /^(--workspaces?|-ws?|-r|--recursive|--filter|-F|workspaces?|turbo|lerna)(=|$)/;

/** Each simple command that `command` may run, as words joined by spaces, and the files that were read to find them. */
export function traceCommand(project: ProjectFiles, command: string, cwd: string) {
  const commands: string[] = [];
  const queue: Script[] = [{ file: "", text: command, cwd }];
  for (const script of queue) {
    let folder = script.cwd;
    for (const words of simpleCommands(script.text)) {
      if (words[0] === "cd") folder = project.relative(words[1] ?? "", folder) ?? folder;
      if (/^(echo|printf|cd)$/.test(words[0] ?? "")) continue;
      commands.push(words.join(" "));
      for (const next of scriptsRunBy(project, words, folder)) {
        const seen = queue.some(({ text, cwd }) => text === next.text && cwd === next.cwd);
        if (!seen && queue.length < MAX_SCRIPTS) queue.push(next);
      }
    }
  }
  return { commands, scripts: [...new Set(queue.map(({ file }) => file).filter(Boolean))] };
}

/** The words of each command in a shell script, without quotes or comments. Variables are not expanded. */
export function simpleCommands(script: string): string[][] {
  // shell-quote reads a newline as a space, and throws on a malformed `${…}`, so mark the first and hide the second.
  const text = script
    .replace(/\\\r?\n/g, " ")
    .replaceAll("\n", "\n;")
    .replaceAll("${", "\0{");
  const commands: string[][] = [[]];
  for (const token of parse(text, (name) => `$${name}`)) {
    if (typeof token !== "string" && "comment" in token) continue;
    const word = typeof token === "string" ? token : "pattern" in token ? token.pattern : token.op;
    if (typeof token !== "string" && /^[;&|()]+$|\($/.test(token.op)) commands.push([]);
    else commands.at(-1)?.push(word.replaceAll("\n;", "\n").replaceAll("\0", "$"));
  }
  return commands.filter((words) => words.length > 0);
}

function scriptsRunBy(project: ProjectFiles, words: string[], cwd: string): Script[] {
  const after = (flag: RegExp): string | undefined => words.find((_, index) => flag.test(words[index - 1] ?? ""));
  const programs = words.map((word) => path.basename(word));
  const folder = project.relative(after(/^(-C|--prefix|--dir|--cwd|--directory)$/) ?? "", cwd) ?? cwd;
  const manager = programs.findIndex((program) => MANAGERS.test(program));
  if (manager >= 0) return packageScripts(project, words.slice(manager), folder);
  const make = programs.findIndex((program) => /^g?make$/.test(program));
  if (make >= 0) {
    const names = [after(/^-f$/) ?? "GNUmakefile", "makefile", "Makefile"];
    const file = names.map((name) => path.join(folder, name)).find((name) => project.isFile(name));
    return file ? [{ file, text: makeRecipes(project.read(file), words.slice(make + 1)), cwd: folder }] : [];
  }
  if (/^(ba|z|da)?sh$/.test(programs[0] ?? "") && after(/^-\w*c$/))
    return [{ file: "", text: words.at(-1) ?? "", cwd }];
  return words.slice(0, 4).flatMap((word) => {
    const file = project.relative(word, cwd);
    const text = file && /(^|\/)[^.]+$|\.(ba)?sh$/.test(file) ? project.read(file) : "";
    return file && (file.endsWith("sh") ? text : /^#!.{0,80}sh\b/.test(text)) ? [{ file, text, cwd }] : [];
  });
}

function packageScripts(project: ProjectFiles, words: string[], cwd: string): Script[] {
  // npm's `t`, concurrently's `npm:name` and pnpm's `/^prefix/`.
  const names = words.map((word) =>
    word
      .replace(/^t$/, "test")
      .replace(/^npm:/, "")
      .replace(/^\/\^([\w:-]+)(\.[*+])?\/$/, "$1*"),
  );
  const isNamed = picomatch(names.filter((name) => /^\w.{0,200}$/.test(name)));
  const folders = words.some((word) => ALL_WORKSPACES.test(word)) ? workspaces(project, cwd) : [cwd];
  return folders.flatMap((folder) =>
    Object.entries(project.manifest(folder).scripts ?? {})
      .filter(([name]) => isNamed(name) || isNamed(name.replace(/^(pre|post)/, "")))
      .map(([, text]) => ({ file: path.join(folder, "package.json"), text: String(text), cwd: folder })),
  );
}

/** The folders of the packages beneath `folder`, if it declares workspaces. */
export function workspaces(project: ProjectFiles, folder: string): string[] {
  if (!project.manifest(folder).workspaces && !project.has(folder, "pnpm-workspace.yaml")) return [];
  const manifests = project.files(folder).filter((file) => file.endsWith("/package.json"));
  return manifests.map(parentOf).filter((own) => own !== folder);
}

/** The recipes that `make` runs for these arguments, as one shell script. Only plain variables are expanded. */
function makeRecipes(makefile: string, args: string[]): string {
  const split = (text: string): string[] => text.match(/\S+/g) ?? [];
  const variables = new Map([["MAKE", "make"]]);
  const rules = new Map<string, { needs: string[]; recipe: string[] }>();
  let current: { needs: string[]; recipe: string[] }[] = [];
  for (const line of makefile.replaceAll("\\\n", " ").split("\n")) {
    const [, name, value] = /^(?:export +)?(\w+)\s*[:?+]*=(.*)/.exec(line) ?? [];
    const [, targets, needs, inline] = /^([^\s#:=][^#:=]*):+([^;#]*)(?:;(.*))?/.exec(line) ?? [];
    if (line.startsWith("\t")) for (const rule of current) rule.recipe.push(line.replace(/^[\s@+-]+/, ""));
    else if (name) variables.set(name, value?.trim() ?? "");
    else if (targets) {
      current = split(targets).map((target) => {
        const rule = rules.get(target) ?? { needs: [], recipe: [] };
        rules.set(target, rule);
        rule.needs.push(needs ?? "");
        if (inline) rule.recipe.push(inline);
        return rule;
      });
    }
  }

  const lookUp = (_: string, name: string): string => variables.get(name)?.slice(0, 1000) ?? name.toLowerCase();
  const expand = (text: string, depth = 4): string =>
    depth === 0 || text.length > MAX_RECIPE_LENGTH ? text : expand(text.replace(/\$[({](\w+)[)}]/g, lookUp), depth - 1);
  const first = [...rules.keys()].filter((target) => !target.startsWith(".")).slice(0, 1);
  const goals = new Set(
    args.some((word) => /^\w[\w.:-]*$/.test(word) && rules.has(word)) ? args : args.length ? [] : first,
  );
  for (const goal of goals) for (const need of split(expand(rules.get(goal)?.needs.join(" ") ?? ""))) goals.add(need);
  return expand([...goals].flatMap((goal) => rules.get(goal)?.recipe ?? []).join("\n"));
}
