// Whether a change to the test command or the runner's settings could let a failure through.
import { surplus } from "../../core/text.ts";
import { hasSubcommands } from "../../testing/runners/table.ts";
import { simpleCommands } from "../../testing/scripts.ts";
import { type ChangedFile, testTexts } from "../starting-tests/changed-files.ts";

/** Shell that swallows an exit code, and options that forgive failures. Tests that are left out show in the run itself. */
const FORGIVING =
  /\|\||(?<![|&>])[|&](?![|&>])|;\s*(true|:|echo)\b|\bexit( 0|$|;)|set \+e|^\t[@+]*-|\.IGNORE|passWithNoTests|update-?snapshot|snapshot-update|\s-u\b|\bretr(y|ies)\b|reruns?|FailureIgnore|failure\.ignore|skipTests|test\.skip|ignore_(errors|outcome)|IgnoreUnhandled|suppress-\S*exit|--assert=plain|PYTHONOPTIMIZE|\s-OO?\b|script-shell|ignore-scripts|\brunner\s*=|known_failing/gim;
/** Settings that make a run stricter or choose the runner. None may be removed. */
const STRICT =
  /strict|error|threshold|fail[_-]under|coverage|^-race$|^-W|vet|doctest|branches|functions|lines|statements|pipefail|^-eu?$|setupFiles|^--(require|import|forbid|check)/i;
const IGNORED_WORD = /^(echo|printf|cd|export|cross-env|env|npx|\w+=.*|-.*)$/;
const CALLS_SCRIPT = /(?<=^|&& )(?:npm run|(?:pnpm|yarn)(?: run)?) ([\w:.-]+)(?=$| &&)/g;
const MAX_NESTED_SCRIPTS = 4;

/** `command` is the one that starts the tests. */
export function loosens(file: ChangedFile, command = ""): boolean {
  const isScript = file.path.endsWith("package.json") || /makefile$|\.(ba)?sh$|^[^.]*$/i.test(file.path);
  const texts = testTexts(file);
  const [before = "", after = ""] = (file.path.endsWith("package.json") ? reachedScripts(texts, command) : texts).map(
    (text) => text.replace(/^[ \t]*(#|\/\/).*/gm, ""),
  );
  const forgiving = (text: string): string[] =>
    (text.match(FORGIVING) ?? []).filter((word) => isScript || /\w/.test(word) || /\|\| *true/.test(text));
  if (surplus(forgiving(after), forgiving(before)).length > 0) return true;
  if (strictSettings(before).some((demand) => !strictSettings(after).some((other) => meets(other, demand))))
    return true;
  return isScript && surplus(listSteps(before), listSteps(after)).length > 0;
}

/** A manifest's scripts that the tests reach on either side, and its other settings as commands that do nothing. */
function reachedScripts(sides: readonly string[], command: string): string[] {
  const scripts = sides.map(
    (text) =>
      new Map([...text.matchAll(/^scripts\.(\S+) = (.*)/gm)].map(([, name = "", script = ""]) => [name, script])),
  );
  // A script that only another calls may change its name.
  for (const side of scripts) {
    const inlined = (script: string, depth: number): string =>
      script.replace(CALLS_SCRIPT, (call, name: string) => {
        const steps = [`pre${name}`, name, `post${name}`].flatMap((step) => side.get(step) ?? []).join(" && ");
        return side.has(name) && depth < MAX_NESTED_SCRIPTS ? inlined(steps, depth + 1) : call;
      });
    for (const [name, script] of [...side].map(([key, text]) => [key, inlined(text, 0)] as const))
      side.set(name, script);
  }
  const reached = new Set(["pretest", "test", "posttest", ...command.split(/\s+/)]);
  for (const name of reached) {
    for (const word of scripts.flatMap((side) => side.get(name)?.split(/\s+/) ?? [])) reached.add(word);
  }
  return sides.map((text, at) => {
    const settings = text.split("\n").filter((line) => !line.startsWith("scripts."));
    return [
      ...[...reached].flatMap((name) => scripts[at]?.get(name) ?? []),
      ...settings.map((line) => `: ${line}`),
    ].join("\n");
  });
}

/** Each strict setting, with the number that follows it, if any. */
function strictSettings(text: string): { name: string; level: number }[] {
  const settings = text.matchAll(/([\w.-]{1,80})["']?(?:[ =:]{1,4}(\d+|[Tt]rue|[Ff]alse)\b)?/g);
  const toNumber = (level: string): number => (/^\d/.test(level) ? Number(level) : Number(/^t/i.test(level)));
  const all = [...settings].map(([, name = "", level = "1"]) => ({ name, level: toNumber(level) }));
  return all.filter(({ name }) => STRICT.test(name));
}

function meets(offer: { name: string; level: number }, demand: typeof offer): boolean {
  return offer.name === demand.name && offer.level >= demand.level;
}

/** Each step by its program and subcommand, or in full where it compares something. */
function listSteps(script: string): string[] {
  return simpleCommands(script.replace(/^: .*/gm, "").replace(/^\t[@+]*/gm, "")).flatMap((all) => {
    const words = all.filter((word) => !IGNORED_WORD.test(word) && !/^(python[\d.]*|run)$/.test(word));
    if (/^(echo|printf|cd)$|:$/.test(all[0] ?? "") || all[1]?.endsWith("=") || words.length === 0) return [];
    const [program = ""] = words;
    const compares = words.some((word) => /^(grep|diff|cmp|test|\[\[?)$/.test(word));
    if (compares && !hasSubcommands(program) && program !== "node") return all.join(" ");
    const runsScript = /^(ba)?sh$/.test(program) || (program === "node" && !all.includes("--test"));
    return words.slice(0, hasSubcommands(program) || runsScript ? 2 : 1).join(" ");
  });
}
