// Keeps a slow suite's baseline for later runs, for as long as nothing that the tests can see has changed.
import fs from "node:fs";
import path from "node:path";
import { sha256 } from "../core/digest.ts";
import { packageFile } from "../core/package.ts";
import type { SuiteRun } from "../core/tests.ts";
import type { TreeId } from "../core/trees.ts";
import { isFolder, readText, writeWhole } from "../os/files.ts";
import { runProcess } from "../os/process.ts";
import { grantedPaths, hostRules } from "../os/sandbox/host.ts";
import { ranInFull, type TestRunner } from "../testing/test-runner.ts";
import type { RunContext } from "./record.ts";

/** A quicker suite is run again, as checking its inputs would save little. */
const MIN_MS = 2000;
/** Deep enough for ~/.pyenv/versions/3.12/lib/python3.12/site-packages. */
const TOOLCHAIN_DEPTH = "5";
/** Git rewrites its index all the time. pnpm has too many links to follow, and marks each install beside them. */
const SKIPPED = "( -name .git -o -name .pnpm ) -prune -o".split(" ");

/** `needsFailure` refuses a stored run that passed: a report that nothing fails must rest on a new one. */
export async function loadOrRunBaseline(run: RunContext, runner: TestRunner, start: TreeId, needsFailure: boolean) {
  const { sandbox, services, setup } = run.config;
  const { env, root } = runner.site;
  // The state of a server, or of a folder that tests may write, cannot be known. Nor can what they see with no mounts.
  if (sandbox.network || sandbox.ports.length + sandbox.write.length > 0 || root !== run.repository.root)
    return runner.baseline(start);

  const today = new Date().toDateString();
  const key = sha256(JSON.stringify([start, runner.suite, env, sandbox, services, setup, today]));
  const file = path.join(run.store.cacheDir, "baseline.json");
  const text = readText(file);
  const stored: SuiteRun | undefined = text?.endsWith(`\n${key}`) && JSON.parse(text.slice(0, -key.length));
  const failures = stored ? stored.tests.filter(({ status }) => status === "fail") : [];
  if (stored && (failures.length > 0 || !needsFailure) && (await areInputsOlder(run, env, file, stored))) {
    // A stale pass can only reject a change, but a stale failure would excuse one. So failures are run again.
    const again = failures.length > 0 ? (await runner.test(start, { only: failures })).tests : [];
    const failing = new Set(again.filter(({ status }) => status === "fail").map(({ id }) => id));
    if (failures.every(({ id }) => failing.has(id))) {
      run.emit({ type: "note", text: "Nothing has changed since the tests last ran, so their results are reused." });
      return runner.baseline(start, stored);
    }
  }

  const began = new Date(Date.now() - 50);
  const baseline = await runner.baseline(start);
  if (baseline && baseline.milliseconds >= MIN_MS && baseline.perTest && ranInFull(baseline)) {
    writeWhole(file, `${JSON.stringify(baseline)}\n${key}`);
    fs.utimesSync(file, began, began);
  }
  return baseline;
}

/**
 * Whether all that the sandbox shows is older than `file`: every file of the checkout, its virtualenv and its grants,
 * and the folders of the system and toolchains, which change when something is installed.
 */
async function areInputsOlder(run: RunContext, env: Record<string, string>, file: string, stored: SuiteRun) {
  const { repository, config, signal } = run;
  const { root, gitDir, head } = repository;
  const virtualenvs = env.VIRTUAL_ENV ? [env.VIRTUAL_ENV] : [];
  const rules = hostRules({ ...repository, grants: config.sandbox, virtualenvs, fileNames: [] });
  const shown = rules.flatMap((rule) => (/^(read|layer)$/.test(rule.access) && rule.path !== "/sys" ? rule.path : []));
  const refs = gitDir ? [`${gitDir}/refs`, `${gitDir}/packed-refs`, head?.file ?? ""] : [];
  const own = [root, ...refs, ...virtualenvs, ...grantedPaths(root, config.sandbox.read), packageFile("probes")];
  const isOlder = async (paths: string[], ...filter: string[]): Promise<boolean> => {
    const args = [...paths.filter(fs.existsSync), ...filter, "-cnewer", file, "-print", "-quit"];
    // With a cold disk cache, looking could take longer than testing.
    const { output, timedOut } = await runProcess("find", args, { signal, timeoutMs: stored.milliseconds });
    // Its complaints about unreadable folders start with its name, and the tests cannot read those either.
    return !timedOut && !/^\//m.test(output);
  };
  const results = await Promise.all([
    isOlder([...own, ...shown.filter((place) => !isFolder(place))], "-follow", ...SKIPPED),
    isOlder(shown.filter(isFolder), "-maxdepth", TOOLCHAIN_DEPTH, "-type", "d"),
  ]);
  return results.every(Boolean);
}
