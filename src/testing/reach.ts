import path from "node:path";
import picomatch from "picomatch";
import { recipesOf } from "./makefile.ts";
import { type ProjectFiles, parentOf } from "./project.ts";

/** What a shell command may run, as far as the project's files tell. */
export interface CommandReach {
  /** Each simple command, as its words joined by single spaces. */
  commands: string[];
  /** The files that were followed to find them. */
  scripts: string[];
}

interface Script {
  file: string;
  text: string;
  cwd: string;
}

const MAX_SCRIPTS = 500;
const MANAGERS = /^(npm|pnpm|yarn|bun|npm-run-all|run-s|run-p|turbo|lerna|concurrently)$/;
const ALL_WORKSPACES = /^(--workspaces?|-ws?|-r|--recursive|--filter|-F|workspaces?|turbo|lerna)(=|$)/;

export function reach(project: ProjectFiles, command: string, cwd: string): CommandReach {
  const commands: string[] = [];
  const queue: Script[] = [{ file: "", text: command, cwd }];
  for (const script of queue) {
    let folder = script.cwd;
    for (const words of simpleCommands(script.text)) {
      if (words[0] === "cd") folder = project.relative(words[1] ?? "", folder) ?? folder;
      if (/^(echo|printf|cd)$/.test(words[0] ?? "")) continue;
      commands.push(words.join(" "));
      for (const next of follow(project, words, folder)) {
        const seen = queue.some(({ text, cwd }) => text === next.text && cwd === next.cwd);
        if (!seen && queue.length < MAX_SCRIPTS) queue.push(next);
      }
    }
  }
  return { commands, scripts: [...new Set(queue.map(({ file }) => file).filter(Boolean))] };
}

/** The words of each command in a shell script, without quotes or comments. Nothing is expanded. */
export function simpleCommands(script: string): string[][] {
  const tokens = script.replaceAll("\\\n", " ").match(/#.*|[;&|()\n]|"[^"]*"|'[^']*'|[^\s;&|()"']+|[ \t]+/g) ?? [];
  const commands: string[][] = [[]];
  let apart = true;
  for (const token of tokens) {
    const words = commands.at(-1) as string[];
    const gap = /^[\s;&|()#]/.test(token);
    if (/^[;&|()\n]/.test(token)) commands.push([]);
    else if (!gap) words.push((apart ? "" : words.pop()) + (/^["']/.test(token) ? token.slice(1, -1) : token));
    apart = gap;
  }
  return commands.filter((words) => words.length > 0);
}

function follow(project: ProjectFiles, words: string[], cwd: string): Script[] {
  const after = (flag: RegExp): string | undefined => words.find((_, index) => flag.test(words[index - 1] ?? ""));
  const programs = words.map((word) => path.basename(word));
  const folder = project.relative(after(/^(-C|--prefix|--dir|--cwd|--directory)$/) ?? "", cwd) ?? cwd;
  const manager = programs.findIndex((program) => MANAGERS.test(program));
  if (manager >= 0) return packageScripts(project, words.slice(manager), folder);
  const make = programs.findIndex((program) => /^g?make$/.test(program));
  if (make >= 0) {
    const names = [after(/^-f$/) ?? "GNUmakefile", "makefile", "Makefile"];
    const file = names.map((name) => path.join(folder, name)).find((name) => project.isFile(name));
    return file ? [{ file, text: recipesOf(project.read(file), words.slice(make + 1)), cwd: folder }] : [];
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
