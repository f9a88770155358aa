// `--branch` and `--pr`. Nothing is pushed unless the user gave `--pr`.
import { explain, PawlError } from "../../core/errors.ts";
import { clip } from "../../core/text.ts";
import { Git } from "../../os/git.ts";
import { runProcess } from "../../os/process.ts";
import { withoutSecrets } from "../../run/commits.ts";
import { namedRun, newRunId } from "../../run/log/catalog.ts";
import type { Branch } from "../../workspace/commit.ts";
import type { Repository } from "../../workspace/repository.ts";
import { type RunView, viewRun } from "../shared/view.ts";
import { renderMarkdown, reportTitle } from "./markdown.ts";

const TIMEOUT_MS = 120_000;

/** Does `work` with the branch that the flags ask for, and then opens the pull request if they ask for one. */
export async function withBranch<Result extends Partial<RunView> & { id: string }>(
  repository: Repository,
  flags: { branch?: string; pr: boolean },
  earlier: RunView | undefined,
  work: (branch: Branch | undefined) => Promise<Result>,
): Promise<Result> {
  const branch = await planBranch(repository, flags, earlier);
  const result = await work(branch);
  return flags.pr ? openPullRequest(result, branch?.replaces) : result;
}

/** Checks now what would otherwise fail after the work. A run may replace the branch of the run that it continues. */
export async function planBranch(
  { root, isGit }: Repository,
  { branch, pr }: { branch?: string; pr: boolean },
  earlier?: RunView,
): Promise<Branch | undefined> {
  if (branch === undefined && !pr) return undefined;
  if (!isGit) throw new PawlError("A branch needs a git repository.", "Leave out --branch and --pr.");
  const git = Git.user(root);
  const name = branch ?? earlier?.branch ?? `pawl/${newRunId()}`;
  const isValid = await git.text(["check-ref-format", "--normalize", `refs/heads/${name}`], { allow: [1] });
  if (!isValid || name.startsWith("-")) throw new PawlError(`"${name}" is not a valid branch name.`, "Choose another.");
  const tip = await git.commitOf(`refs/heads/${name}`);
  if (tip && tip !== earlier?.commit) throw new PawlError(`The branch ${name} exists already.`, "Choose another name.");
  if (pr) {
    await pushRemote(root);
    await run(root, "gh", ["--version"]).catch(() => {
      throw new PawlError("--pr needs GitHub's `gh` command.", "Install it, and run `gh auth login`.");
    });
  }
  return { name, base: await git.commitOf("HEAD"), replaces: tip };
}

/** Pushes the run's branch, if it made one, and opens or updates a draft pull request with the report as its body. */
export async function openPullRequest<Result extends Partial<RunView> & { id: string }>(
  result: Result,
  replaces?: string,
): Promise<Result> {
  const { id, branch } = result;
  if (!branch || result.status === "stopped") return result;
  const summary = namedRun(id);
  const { root } = summary;
  const view = viewRun(summary);
  try {
    const ref = `refs/heads/${branch}`;
    const force = replaces ? [`--force-with-lease=${ref}`] : [];
    await run(root, "git", ["push", "--quiet", ...force, "--", await pushRemote(root), `${ref}:${ref}`]);
    const body = withoutSecrets(renderMarkdown(view));
    const text = [`--title=${withoutSecrets(reportTitle(view))}`, "--body-file", "-"];
    const state = replaces && (await run(root, "gh", ["pr", "view", branch, "--json", "state"]).catch(() => ""));
    const args = state?.includes('"OPEN"') ? ["edit", branch] : ["create", "--draft", `--head=${branch}`];
    const output = await run(root, "gh", ["pr", ...args, ...text], body);
    return { ...result, pullRequest: output.match(/https?:\/\/\S+/g)?.at(-1) ?? output };
  } catch (error) {
    const why = `No pull request was opened: ${explain(error)}`;
    return { ...result, undelivered: why, reason: `${result.reason ?? ""} ${why}`.trim() };
  }
}

async function pushRemote(root: string): Promise<string> {
  const git = Git.user(root);
  const remotes = (await git.text(["remote"])).split("\n").filter(Boolean);
  const preferred = await git.text(["config", "--get", "remote.pushDefault"], { allow: [1] });
  const remote = preferred || (remotes.length === 1 ? remotes[0] : remotes.find((name) => name === "origin"));
  if (remote) return remote;
  throw new PawlError("--pr does not know which remote to push to.", "Add `origin`, or set git's remote.pushDefault.");
}

/** With the user's own environment, so that their credentials and push hooks apply. */
async function run(cwd: string, program: string, args: string[], input?: string): Promise<string> {
  const env = { ...process.env, GIT_TERMINAL_PROMPT: "0", GH_PROMPT_DISABLED: "1" };
  const { code, output } = await runProcess(program, args, { cwd, env, input, timeoutMs: TIMEOUT_MS });
  if (code === 0) return output.trim();
  throw new PawlError(`\`${program} ${args[0]}\` failed: ${withoutSecrets(clip(output.trim(), 600))}`);
}
