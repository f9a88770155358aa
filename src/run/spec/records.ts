// Approvals are files in the repository. Reviews stay with the user until an approval takes one in.
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { sha256 } from "../../core/digest.ts";
import { PawlError } from "../../core/errors.ts";
import { readText, writeWhole } from "../../os/files.ts";
import { realLocation } from "../../os/paths.ts";
import type { Repository } from "../../workspace/repository.ts";
import type { Design } from "./design.ts";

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

export type SpecReview = z.output<typeof reviewSchema>;
export type Approval = z.output<typeof approvalSchema>;

/** The latest review of exactly these bytes. */
export function reviewOf(repository: Repository, design: Design): SpecReview | undefined {
  return read(reviewFile(repository, design), reviewFileSchema)?.review;
}

export function storeReview(repository: Repository, design: Design, review: SpecReview): void {
  write(reviewFile(repository, design), { review });
}

/** Oldest first. */
export function approvalsOf(repository: Repository, file: string): Approval[] {
  return read(approvalPlace(repository, `${file}.json`), approvalFileSchema)?.approvals ?? [];
}

/** Returns the file to commit. */
export function storeApproval(repository: Repository, file: string, approval: Approval): string {
  const place = approvalPlace(repository, `${file}.json`);
  const approvals = [...approvalsOf(repository, file), approval];
  fs.mkdirSync(path.dirname(place), { recursive: true });
  write(place, { approvals });
  return `${APPROVALS}/${file}.json`;
}

/** Every design that has ever been approved. */
export function approvedFiles(repository: Repository): string[] {
  const folder = approvalPlace(repository, ".");
  const names = fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  return names.flatMap((name) => (name.endsWith(".json") ? name.slice(0, -".json".length) : [])).sort();
}

/** Through a link, it could be a file that a run may write. */
function approvalPlace({ root }: Repository, name: string): string {
  const place = path.join(realLocation(root), APPROVALS, name);
  if (realLocation(place) !== place) throw new PawlError(`${place} leads through a link.`, "Put the real thing there.");
  return place;
}

function reviewFile({ stateDir }: Repository, design: Design): string {
  return path.join(stateDir, "spec-reviews", `${sha256(`${design.file}\0${design.sha256}`)}.json`);
}

function read<Value>(file: string, schema: z.ZodType<Value>): Value | undefined {
  const text = readText(file);
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    throw new PawlError(`${file} is damaged, or from a newer Pawl.`, "Restore it, or delete it.");
  }
}

function write(file: string, record: object): void {
  writeWhole(file, `${JSON.stringify({ version: 1, ...record }, null, 2)}\n`);
}
