// Designs, their reviews and their approvals.

import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import type { Model } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { Declined, explain, PawlError } from "../core/errors.ts";
import { tryJson } from "../core/json.ts";
import { prompt } from "../core/prompts.ts";
import { decodeStrictly, estimateTokens, fence, listed, shellQuote } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { readText, writeWhole } from "../os/files.ts";
import { realLocation, resolveWithin } from "../os/paths.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Project } from "./project.ts";
import type { RunContext } from "./record.ts";

/** A design as it is now. The text and the digest come from one reading. */
export interface Design {
  /** From the repository's root. */
  file: string;
  sha256: string;
  text: string;
}

const MAX_BYTES = 2 ** 20;
const SHARE_OF_WINDOW = 0.4;

/** From the root, for a path that is absolute or relative to the user's folder. */
export function designPath({ root, subdir }: Repository, given: string): string {
  const location = resolveWithin(root, path.resolve(root, subdir, given));
  if (!location) throw new PawlError(`${given} is outside ${root}.`, "Keep the design in the repository.");
  return path.relative(realLocation(root), location);
}

export function readDesign(repository: Repository, given: string): Design {
  const file = designPath(repository, given);
  try {
    const location = path.join(repository.root, file);
    const stats = fs.statSync(location, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new Error("there is no such file");
    if (stats.size > MAX_BYTES) throw new Error("it is over 1 MiB");
    const bytes = fs.readFileSync(location);
    const text = decodeStrictly(bytes).trimEnd();
    if (!text) throw new Error("it is empty");
    return { file, sha256: sha256(bytes), text };
  } catch (error) {
    throw new PawlError(
      `${file || given} cannot be read as a design: ${explain(error)}.`,
      "Name a UTF-8 text file in the repository.",
    );
  }
}

/** The design as `model` reads it. It is never cut: a part of it is not what was approved. */
export async function designPrompt({ file, text }: Design, model: Model, signal: AbortSignal): Promise<string> {
  const { window } = await model.facts(signal);
  if (estimateTokens(text) <= window * SHARE_OF_WINDOW) return prompt("spec#design", { file, text: fence(text) });
  throw new PawlError(
    `${file} is too long for the model's window of ${window} tokens.`,
    "Split the design, or raise the lane's `window`.",
  );
}

/** The task of a job that names a design and nothing else. */
export function designTask({ file, text }: Design): string {
  return prompt("spec#build", { title: /^#+ (.{1,200})/m.exec(text)?.[1]?.trim() ?? file });
}

// Approvals are files in the repository. A review is kept in the user's state folder, and copied into the approval.

const APPROVALS = ".pawl/approvals";

const reviewSchema = z.object({
  /** The run that made it. */
  id: z.string(),
  sha256: z.string(),
  verdict: z.enum(["approve", "revise"]),
  reviewers: z.array(z.string()),
  findings: z.array(z.object({ severity: z.string(), line: z.number(), quote: z.string(), problem: z.string() })),
});

const approvalSchema = z.object({
  sha256: z.string(),
  by: z.string(),
  at: z.string(),
  review: reviewSchema.optional(),
  /** The approver went ahead with no clean review. */
  withoutReview: z.boolean(),
});

const version = z.literal(1);
const reviewFileSchema = z.object({ version, review: reviewSchema });
const approvalFileSchema = z.object({ version, approvals: z.array(approvalSchema) });

type SpecReview = z.output<typeof reviewSchema>;
export type Approval = z.output<typeof approvalSchema>;

/** The latest review of exactly these bytes. */
export function readReview(repository: Repository, design: Design): SpecReview | undefined {
  return readRecord(reviewFile(repository, design), reviewFileSchema)?.review;
}

export function storeReview(repository: Repository, design: Design, review: SpecReview): void {
  writeRecord(reviewFile(repository, design), { review });
}

/** Oldest first. */
function readApprovals(repository: Repository, file: string): Approval[] {
  return readRecord(approvalPath(repository, `${file}.json`), approvalFileSchema)?.approvals ?? [];
}

/** Returns the file to commit. */
export function storeApproval(repository: Repository, file: string, approval: Approval): string {
  const target = approvalPath(repository, `${file}.json`);
  const approvals = [...readApprovals(repository, file), approval];
  fs.mkdirSync(path.dirname(target), { recursive: true });
  writeRecord(target, { approvals });
  return `${APPROVALS}/${file}.json`;
}

/** Every design that has ever been approved. */
function approvedFiles(repository: Repository): string[] {
  const folder = approvalPath(repository, ".");
  const names = fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  return names.flatMap((name) => (name.endsWith(".json") ? name.slice(0, -".json".length) : [])).sort();
}

/** Refuses a link, as it could lead to a file that a run may write. */
function approvalPath({ root }: Repository, name: string): string {
  const target = path.join(realLocation(root), APPROVALS, name);
  if (realLocation(target) !== target)
    throw new PawlError(`${target} leads through a link.`, "Put the real thing there.");
  return target;
}

function reviewFile({ stateDir }: Repository, design: Design): string {
  return path.join(stateDir, "spec-reviews", `${sha256(`${design.file}\0${design.sha256}`)}.json`);
}

function readRecord<Value>(file: string, schema: z.ZodType<Value>): Value | undefined {
  const text = readText(file);
  const { data } = schema.safeParse(tryJson(text));
  if (data || text === undefined) return data;
  throw new PawlError(`${file} is damaged, or from a newer Pawl.`, "Restore it, or delete it.");
}

function writeRecord(file: string, record: object): void {
  writeWhole(file, `${JSON.stringify({ version: 1, ...record }, null, 2)}\n`);
}

export interface SpecCheck {
  file: string;
  state: "approved" | "unapproved" | "changed" | "unreviewed";
  reason: string;
  /** The latest, whether or not it holds. */
  approval?: Approval;
}

/** The design at `file`, which is absolute or relative to the user's folder. Throws `Declined` unless it is approved. */
export function requireApprovedSpec({ repository }: Pick<Project, "repository">, file: string): Design {
  const design = readDesign(repository, file);
  const { state, reason } = checkSpec(repository, design);
  if (state === "approved") return design;
  throw new Declined(reason, `Run \`pawl spec review ${shellQuote(file)}\`, and then \`pawl spec approve\`.`);
}

/** Only the latest approval counts, and only for its own bytes. */
export function checkSpec(repository: Repository, design: Design): SpecCheck {
  const { file, sha256 } = design;
  const approval = readApprovals(repository, file).at(-1);
  const found = (state: SpecCheck["state"], words: string) => ({ file, state, reason: `${file} ${words}.`, approval });
  if (!approval) return found("unapproved", `is unapproved${readReview(repository, design) ? "" : " and unreviewed"}`);
  const { by, review, withoutReview } = approval;
  if (approval.sha256 !== sha256) return found("changed", `has changed since approval by ${by}`);
  if (withoutReview) return found("approved", `is approved by ${by}, without a review`);
  if (review?.sha256 === sha256 && review.verdict === "approve") return found("approved", `is approved by ${by}`);
  return found("unreviewed", "is unreviewed: its approval holds no clean review of these bytes");
}

export function checkAllSpecs(repository: Repository): SpecCheck[] {
  return approvedFiles(repository).map((file) => checkFile(repository, file));
}

/** `file` is from the root. Once it has an approval, a file that is gone or damaged fails the check like any change. */
export function checkFile(repository: Repository, file: string): SpecCheck {
  try {
    return checkSpec(repository, { ...readDesign(repository, path.join(repository.root, file)), file });
  } catch (error) {
    if (!approvedFiles(repository).includes(file)) throw error;
    return { file, state: "changed", reason: `${file} has changed since approval. ${explain(error)}` };
  }
}

/** Also a file or link in the place of their folder, and in any case: some disks ignore it. */
export function isApprovalPath(file: string): boolean {
  return /(^|\/)\.pawl(\/approvals(\/|$)|$)/iu.test(file);
}

/** No run may write an approval, so any is taken out of each tree that an author hands in, before it is stored. */
export async function dropApprovals({ store, emit }: RunContext, start: TreeId, tree: TreeId): Promise<TreeId> {
  const forged = (await store.changes(start, tree)).filter(({ path }) => isApprovalPath(path));
  if (forged.length === 0) return tree;
  const paths = listed(forged.map(({ path }) => path));
  emit({ type: "warning", text: `No run may write an approval, so its change to ${paths} was dropped.` });
  return store.withEdits(tree, new Map(forged.map(({ path, before }) => [path, before])));
}
