import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { TestRunner } from "../../src/testing/test-runner.ts";
import { never } from "../support/folders.ts";
import { needs } from "../support/toolchains.ts";
import { edited, project, setEnv } from "../workspace/project.ts";

/** Sets a project up with `install`, as its user would, and then runs its tests in the sandbox. */
export async function sandboxed(context, { tool, files, install = "true" }) {
  needs(context, `command -v ${tool}`);
  const { HOME } = process.env;
  const toolHomes = { RUSTUP_HOME: ".rustup", CARGO_HOME: ".cargo", PYENV_ROOT: ".pyenv" };
  const p = project({ ".gitignore": "node_modules\n.venv\n.tox\n.gradle\nbuild\ntarget\n.yarn\n.pnp.*\n", ...files });
  for (const [name, folder] of Object.entries(toolHomes)) {
    if (fs.existsSync(path.join(HOME, folder))) process.env[name] ??= path.join(HOME, folder);
  }
  // Java takes its home folder from the account, not from HOME.
  setEnv({ GRADLE_USER_HOME: path.join(p.home, ".gradle") });
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: certificates };
  execFileSync("sh", ["-ec", install], { cwd: p.root, env, stdio: "pipe" });
  const { workspace, store, start } = await p.workspace("bubblewrap");
  const runner = new TestRunner(workspace, start, {
    root: p.root,
    subdir: "",
    limitMs: 200_000,
    signal: never,
    emit() {},
  });
  const run = async (edits = {}) => {
    const result = await runner.test(await edited(store, start, edits));
    const statuses = Object.fromEntries(result.tests.map((one) => [one.id, one.unloaded ? "unloaded" : one.status]));
    return { ...result, statuses, test: (id) => result.tests.find((one) => one.id === id) };
  };
  return { command: runner.suite?.command, run };
}

const certificates = process.env.NODE_EXTRA_CA_CERTS;
