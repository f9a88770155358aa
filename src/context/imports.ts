import { posix } from "node:path";
import { findLanguage, languageFamily } from "../languages/table.ts";

type ModulesByName = Map<string, { module: string; path: string }[]>;

const MAX_IMPORTS = 400;

/** Returns a function that finds which of `paths` a file imports. It goes by names and reads no build settings. */
export function importResolver(paths: Iterable<string>): (file: { path: string; text: string }) => string[] {
  let modules: ModulesByName | undefined;
  return ({ path, text }) => {
    const specifiers = [...new Set(findLanguage(path)?.imports?.(text))].slice(0, MAX_IMPORTS);
    const found = specifiers.flatMap((specifier) => {
      modules ??= indexModules(paths);
      const relative = specifier.startsWith(".");
      const name = posix.join(relative ? posix.dirname(path) : ".", specifier, ".");
      const wanted = findLanguage(name) ? withoutExtension(name) : name;
      return (modules.get(posix.basename(wanted)) ?? []).filter(
        ({ module }) => module === wanted || (!relative && module.endsWith(`/${wanted}`)),
      );
    });
    const imported = new Set(found.map((module) => module.path));
    return [...imported].filter((other) => other !== path && languageFamily(other) === languageFamily(path));
  };
}

/** Groups modules by the last part of their path. */
function indexModules(paths: Iterable<string>): ModulesByName {
  const modules: ModulesByName = new Map();
  for (const path of paths) {
    const language = findLanguage(path);
    if (!language) continue;
    const folder = language.folderModule?.test(posix.basename(path)) ? [posix.dirname(path)] : [];
    for (const module of [withoutExtension(path), ...folder]) {
      const name = posix.basename(module);
      (modules.get(name) ?? modules.set(name, []).get(name))?.push({ module, path });
    }
  }
  return modules;
}

function withoutExtension(path: string): string {
  return path.slice(0, path.lastIndexOf("."));
}
