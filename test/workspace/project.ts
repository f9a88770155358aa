import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { onTestFinished, vi } from "vitest";
import { sandboxSchema } from "../../src/config/schema.ts";
import { openRepository } from "../../src/workspace/repository.ts";
import { openStore } from "../../src/workspace/store.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";
import { folder, never, writeFiles } from "../support/folders.ts";

export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** A project and a home of its own. The files are committed unless `git` is false. */
export function project(files, { git = true, commit = true } = {}) {
  const base = folder();
  const [home, root] = ["home", "my project"].map((name) => path.join(base, name));
  for (const dir of [home, root]) fs.mkdirSync(dir);
  writeFiles(home, {
    ".gitconfig": "[user]\nname = A User\nemail = user@example.invalid\n[maintenance]\nauto = false\n",
  });
  setEnv({
    HOME: home,
    NODE_EXTRA_CA_CERTS: undefined,
    XDG_STATE_HOME: undefined,
    XDG_CONFIG_HOME: undefined,
    GIT_CEILING_DIRECTORIES: base,
  });
  const env = { PATH: process.env.PATH, HOME: home };
  const self = {
    base,
    home,
    root,
    at: (file) => path.join(root, file),
    write: (more) => writeFiles(root, more),
    read: (file) => fs.readFileSync(self.at(file), "utf8"),
    sh: (command) => execFileSync("sh", ["-ec", command], { cwd: root, env, encoding: "utf8", stdio: "pipe" }),
    async open(cwd = root) {
      const repository = await openRepository(cwd);
      const store = await openStore(repository);
      return { repository, store, start: await store.snapshot() };
    },
    async workspace(backend = "none", { services, ...grants } = {}, cwd = root, options = {}) {
      const opened = await self.open(cwd);
      const dir = fs.mkdtempSync(path.join(opened.repository.stateDir, "run-"));
      const [events, sandbox] = [[], { ...sandboxSchema.parse(grants), backend, services }];
      const workspace = await openWorkspace({
        ...opened,
        dir,
        sandbox,
        signal: never,
        emit: (event) => events.push(event),
        ...options,
      });
      onTestFinished(() => workspace.dispose());
      const on = (site) => (command, options) => site.run(command, { signal: never, ...options });
      const changed = async () =>
        (await opened.store.changes(opened.start, await workspace.capture())).map((c) => c.path);
      return { ...opened, workspace, events, author: on(workspace.author), judge: on(workspace.judge), changed };
    },
  };
  self.write(files);
  if (git)
    self.sh(
      `git init -qb main --template=; mkdir .git/info .git/hooks ${commit ? "; git add -A; git commit -qm Start" : ""}`,
    );
  return self;
}

/** `tree` with these texts; null deletes. */
export function edited(store, tree, files) {
  const edits = Object.entries(files).map(([file, text]) => [file, text === null ? undefined : Buffer.from(text)]);
  return store.withEdits(tree, new Map(edits));
}

export async function pathsOf(store, tree) {
  return (await store.entries(tree)).map((entry) => entry.path).sort();
}

/** Every file and link below `dir` but .git, with its content. */
export function contents(dir, prefix = "") {
  const found = {};
  for (const entry of fs.readdirSync(path.join(dir, prefix), { withFileTypes: true })) {
    const file = prefix + entry.name;
    if (entry.isSymbolicLink()) found[file] = `-> ${fs.readlinkSync(path.join(dir, file))}`;
    else if (entry.isFile()) found[file] = fs.readFileSync(path.join(dir, file), "latin1");
    else if (file !== ".git") Object.assign(found, contents(dir, `${file}/`));
  }
  return found;
}
