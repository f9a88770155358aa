import fs from "node:fs";
import path from "node:path";
import { PawlError } from "../../core/errors.ts";
import { prompt, type Values } from "../../core/prompts.ts";
import { fence, listed, plural } from "../../core/text.ts";
import { weakestCalibration } from "../../review/calibration.ts";
import { blocks, type Finding, placeOf } from "../../review/findings.ts";
import { type Review, review } from "../../review/review.ts";
import { toVerdict } from "../../review/verdict.ts";
import { runDir } from "../../run/log/catalog.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import type { Caller, Project } from "../../run/project.ts";
import { relevantCode } from "../../run/prompt.ts";
import { type RunContext, type RunReport, recordRun, withRoleBudget } from "../../run/record.ts";
import { resolveRole } from "../../run/roles/resolve.ts";
import { type Design, designPath, isApprovalPath, readDesign, readReview, storeReview } from "../../run/spec.ts";
import { EMPTY_TREE } from "../../workspace/objects.ts";
import { type Answered, ask } from "../ask/ask.ts";

export interface DraftRequest {
  request: string;
  out?: string;
  vars?: Values;
}

const FENCED_DOCUMENT = /^(`{3,})(?:markdown|md)?\n(#.*)\n\1$/s;

/** Has the architect write a design into a new file, or revise one from its review. */
export async function draftSpec(
  project: Project,
  caller: Caller,
  { request, out, vars }: DraftRequest,
): Promise<Answered & { file?: string }> {
  const { repository } = project;
  const file = designPath(repository, out ?? path.join(repository.root, "docs/designs", `${slugify(request)}.md`));
  const location = path.join(repository.root, file);
  const existing = out && fs.existsSync(location) && !isApprovalPath(file) ? readDesign(repository, out) : undefined;
  const { findings = [] } = (existing && readReview(repository, existing)) || {};
  if (findings.length === 0 && (fs.existsSync(location) || isApprovalPath(file)))
    throw new PawlError(
      `${file} exists, and has no review findings to revise it from.`,
      "Name another file with --out.",
    );
  const list = findings.map((finding) => `- ${finding.problem} (at "${finding.quote}")`).join("\n");
  const question = existing
    ? prompt("spec#revise", { request, text: fence(existing.text), findings: list })
    : prompt("spec#draft", { request });
  const answered = await ask(project, caller, { question, role: "architect", vars }, "spec");
  if (answered.status !== "answered") return answered;
  const { answer } = answered;
  const text = typeof answer === "string" ? answer.replace(FENCED_DOCUMENT, "$2") : JSON.stringify(answer, null, 2);
  fs.mkdirSync(path.dirname(location), { recursive: true });
  if (existing) {
    if (readDesign(repository, location).sha256 !== existing.sha256)
      throw new PawlError(
        `${file} has changed meanwhile, and was left alone.`,
        `The revision: pawl show ${answered.id}`,
      );
    // The old text may never have been committed.
    fs.copyFileSync(location, path.join(runDir(answered.id), "previous.md"));
  }
  fs.writeFileSync(location, `${text}\n`, { flag: existing ? "w" : "wx" });
  return { ...answered, file: path.relative(path.join(repository.root, repository.subdir), location) };
}

function slugify(request: string): string {
  const words = request.toLowerCase().match(/[\p{L}\p{N}]{1,12}/gu) ?? ["design"];
  return words.slice(0, 6).join("-");
}

export interface Reviewed extends Pick<RunReport, "id" | "status" | "reason" | "receipt">, Omit<Design, "text"> {
  verdict: Review["verdict"];
  findings: Finding[];
}

/** A review that gives no verdict is not stored, so it neither allows an approval nor erases findings. */
export async function reviewSpec(project: Project, caller: Caller, design: Design): Promise<Reviewed> {
  const { file, sha256 } = design;
  let found: Pick<Review, "verdict" | "findings"> = { verdict: "unknown", findings: [] };
  const task = `Review ${file}`;
  const report = await recordRun(project, caller, { kind: "spec", task }, async (run): Promise<RunOutcome> => {
    const answer = await askReviewer(run, design);
    const { verdict, findings, models } = answer;
    const { result, detail } = toVerdict(answer, "the reviewer", weakestCalibration(models));
    const spec = { file, sha256 };
    if (verdict === "unknown" || result === "unknown")
      return { spec, status: "error", reason: `There is no review of ${file}: ${detail.replace(/\.$/, "")}.` };
    found = { verdict, findings };
    const reviewers = models.map(({ name }) => name);
    storeReview(run.repository, design, { id: run.id, sha256, verdict, reviewers, findings });
    const places = findings.filter(blocks).map(placeOf);
    const what = places.length > 0 ? `${plural(places.length, "finding")} at ${listed(places)}` : `${file} is clean`;
    return { spec, status: "answered", reason: `${listed(reviewers)}: ${what}.` };
  });
  const { id, status, reason, receipt } = report;
  return { id, status, reason, receipt, file, sha256, ...found };
}

/** The reviewer is shown the design and the code that is relevant to it: no task, no memory and no earlier review. */
async function askReviewer(run: RunContext, { file, text }: Design): Promise<Review> {
  const { store } = run;
  const start = await store.snapshot();
  const { role, lane, system } = await resolveRole(run, "spec-reviewer", { start, judge: true });
  const [alone, rest] = await Promise.all([
    store.withEdits(EMPTY_TREE, new Map([[file, Buffer.from(`${text}\n`)]])),
    store.withEdits(start, new Map([[file, undefined]])),
  ]);
  const code = await relevantCode(run, run.model(lane), { tree: rest, task: text, failures: [] });
  const subject = { diff: await store.diff(EMPTY_TREE, alone), context: code.text };
  run.emit({ type: "phase", phase: "review" });
  return withRoleBudget(run, role, ({ model, signal }) =>
    review(model(lane), subject, { signal, instructions: system }),
  );
}
