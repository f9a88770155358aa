// Turns changes into commits, with messages in the style of the repository's own.
import { paragraphs, printable, redacted } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { isProse } from "../languages/prose.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { Git } from "../os/git.ts";
import { type Branch, type Committed, commitChange, createBranch, type Step } from "../workspace/commit.ts";
import type { Store } from "../workspace/store.ts";

/** A change, and what its commit message is made from. */
export interface CommitSource {
  from: TreeId;
  to: TreeId;
  task: string;
  /** The author's account. */
  summary?: string;
  /** The proof, or why there is none. */
  reason: string;
  run: string;
  issue?: string;
  /** False for work that the user has yet to accept. */
  isDone?: boolean;
}

const LINE_CHARS = 72;
const CONVENTIONAL = /^[a-z]+(\([^)]*\))?!?: /;
/** Secrets that are too short or too regular for `redacted`: in a URL, after a label, or all capitals. */
const PLAIN_SECRET =
  /(?<=:\/\/[^\s/:]*:)[^\s/]+(?=@)|(?<=(?:passw(?:or)?d|secret|token|key)"? ?[=:] ?)\S{8,}|[A-Z\d]{20}/g;

/** Commits applied changes on the current branch, and stops at the first that cannot be. */
export async function commitEach(store: Store, sources: CommitSource[]): Promise<Committed> {
  let result: Committed = { reason: "There is no change to commit." };
  for (const step of await toSteps(store, sources)) {
    result = await commitChange(store, step);
    if (!("commit" in result)) break;
  }
  return result;
}

export async function commitToBranch(
  store: Store,
  branch: Branch,
  sources: CommitSource[],
): Promise<{ commit: string; branch: string } | { reason: string }> {
  const made = await createBranch(store, branch, await toSteps(store, sources));
  return "commit" in made ? { ...made, branch: branch.name } : made;
}

async function toSteps(store: Store, sources: CommitSource[]): Promise<Step[]> {
  const args = ["log", "-30", "--no-merges", "--format=%s", "HEAD", "--"];
  const log = await Git.user(store.repository.root).text(args, { allow: [128] });
  const steps: Step[] = [];
  for (const source of sources.filter(({ from, to }) => from !== to)) {
    const files = (await store.changes(source.from, source.to)).map(({ path }) => path);
    steps.push({ ...source, message: commitMessage(source, files, log.split("\n")) });
  }
  return steps;
}

/** `subjects` are those of recent commits. It takes a few to make a style. */
export function commitMessage(source: CommitSource, files: string[] = [], subjects: string[] = []): string {
  const [task = "", summary = "", reason] = [source.task, source.summary ?? "", source.reason].map(withoutSecrets);
  const isUsual = (pattern: RegExp): boolean =>
    subjects.length >= 3 && subjects.filter((subject) => pattern.test(subject)).length > subjects.length / 2;
  const [title = "", sentence = ""] = [task, summary].map((text) => text.trim().split(/\n|(?<=\.) /)[0]);
  // An issue's title names the problem, and a long task does not fit. The account says what was done.
  const prefersAccount = source.issue !== undefined || title.length > LINE_CHARS;
  const isFit = sentence.length > 15 && sentence.length <= LINE_CHARS && !/^(I|We|The|This|It)\b/.test(sentence);
  let subject = prefersAccount && isFit ? sentence : title;

  if (!isUsual(/\.$/)) subject = subject.replace(/(?<!\.)\.$/, "");
  if (isUsual(/^([a-z]+(\([^)]*\))?!?: )?[a-z][^:]*$/))
    subject = subject.replace(/^[A-Z](?=[a-z]+ )/, (one) => one.toLowerCase());
  if (isUsual(CONVENTIONAL) && !CONVENTIONAL.test(subject))
    subject = `${commitType(`${title} ${subject}`, files)}: ${subject}`;
  if (subject.length > LINE_CHARS) subject = `${subject.slice(0, LINE_CHARS).replace(/\s+\S*$|.$/u, "")}…`;

  const wrap = (text = ""): string => text.trim().replace(/(?=.{73})(.{1,72}|\S+) +/g, "$1\n");
  const issue = source.issue && `${source.isDone === false ? "Refs" : "Closes"} ${withoutSecrets(source.issue)}`;
  return `${paragraphs(subject, summary.length > 15 && wrap(summary), wrap(reason), issue, `Pawl-Run: ${source.run}`)}\n`;
}

function commitType(title: string, files: string[]): string {
  if (files.every((file) => isProse(file))) return "docs";
  if (files.every((file) => isTestPath(file) || isProse(file))) return "test";
  if (/^(refactor|rename|extract|simplify|move|split|inline)\b/i.test(title)) return "refactor";
  return /^(add|support|implement|allow|accept|introduce)\b/i.test(title) ? "feat" : "fix";
}

/** A task is pasted text and an account is a model's, so either may contain a key or terminal escape codes. */
export function withoutSecrets(text: string): string {
  return redacted(printable(text)).replace(PLAIN_SECRET, "…").replaceAll("\t", " ");
}
