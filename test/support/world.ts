// A user's machine in small: a home, a git repository, a scripted model and the built CLI.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { folder, writeFiles } from "./folders.ts";
import { AUTHOR, REVIEWER, scriptedModel } from "./model.ts";

export const CLI = path.resolve(process.env.PAWL_CLI ?? "dist/pawl.js");

/** `files` are committed; `scripts` are those of `scriptedModel`. */
export async function world(files, scripts = {}) {
  const base = folder();
  const [home, repo] = [path.join(base, "home"), path.join(base, "a project")];
  for (const dir of [home, repo]) fs.mkdirSync(dir);
  const model = await scriptedModel(scripts);
  onTestFinished(model.close);

  const env = {
    PATH: process.env.PATH,
    HOME: home,
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? path.join(homedir(), ".rustup"),
    LANG: "C.UTF-8",
    PAWL_BASE_URL: model.url,
    PAWL_MODEL: AUTHOR,
    PAWL_REVIEWER_MODEL: REVIEWER,
  };
  const git = (...args) => execFileSync("git", args, { cwd: repo, env, encoding: "utf8" });
  writeFiles(home, { ".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n" });
  writeFiles(repo, files);
  git("init", "-qb", "main");
  git("add", "-A");
  git("commit", "-qm", "Start", "--allow-empty");

  /** The CLI as a person runs it. The promise carries `child`. */
  function cli(args, { cwd = repo, input = "" } = {}) {
    const child = spawn(process.execPath, [CLI, ...args], { cwd, env });
    child.stdin.on("error", () => {}).end(input);
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
      ([stdout, stderr, [code]]) => ({
        code,
        stdout,
        stderr,
        json: args.includes("--json") && stdout ? JSON.parse(stdout) : undefined,
      }),
    );
    return Object.assign(ended, { child });
  }

  return {
    ...{ home, repo, model, env, git, cli },
    pawl: (...args) => cli([...args, "--json"]),
    run: (task, ...flags) => cli(["run", task, "--plan", "never", ...flags, "--json"]),
    read: (file) => fs.readFileSync(path.resolve(repo, file), "utf8"),
    exists: (file) => fs.existsSync(path.resolve(repo, file)),
    write: (more) => writeFiles(repo, more),
    /** Writes the user's own config file. */
    configure: (toml) => writeFiles(home, { ".config/pawl/config.toml": toml }),
  };
}
