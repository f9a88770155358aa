import { userInfo } from "node:os";
import { shellQuote } from "../../core/text.ts";
import { porcelain } from "../../os/git.ts";
import { withLock } from "../../os/lock.ts";
import {
  type Approval,
  checkAllSpecs,
  checkFile,
  checkSpec,
  designPath,
  readDesign,
  readReview,
  type SpecCheck,
  storeApproval,
} from "../../run/spec.ts";
import { openRepository, type Repository, worktreeFile } from "../../workspace/repository.ts";

export interface ApprovalRequest {
  file: string;
  by?: string;
  withoutReview: boolean;
}

export interface Approved extends Partial<Approval> {
  file: string;
  approved: boolean;
  reason: string;
  /** The file to commit. */
  record?: string;
}

export async function approveSpec(cwd: string, request: ApprovalRequest): Promise<Approved> {
  const repository = await openRepository(cwd);
  const design = readDesign(repository, request.file);
  const { file, sha256 } = design;
  const review = readReview(repository, design);
  const withoutReview = review?.verdict !== "approve";
  if (withoutReview && !request.withoutReview) {
    const why = review ? `The review of ${file} has findings. Fix them` : `${file} is unreviewed as it is now`;
    const fix = `run \`pawl spec review ${shellQuote(request.file)}\`, or override with --without-review`;
    return { file, approved: false, reason: `${why}: ${fix}.` };
  }
  const by = request.by ?? (await gitIdentity(repository));
  const approval = { sha256, by, at: new Date().toISOString(), review, withoutReview };
  const lock = worktreeFile(repository, "approvals.lock");
  const record = await withLock(lock, async () => storeApproval(repository, file, approval));
  return { file, approved: true, reason: checkSpec(repository, design).reason, record, ...approval };
}

/** The designs, or with none named, all that were ever approved. It needs no model and no config. */
export async function checkSpecs(cwd: string, files: readonly string[]): Promise<SpecCheck[]> {
  const repository = await openRepository(cwd);
  if (files.length === 0) return checkAllSpecs(repository);
  return files.map((file) => checkFile(repository, designPath(repository, file)));
}

async function gitIdentity({ root }: Repository): Promise<string> {
  const git = await porcelain(root);
  const [name, email] = await Promise.all(["user.name", "user.email"].map((key) => git.raw("config", "--get", key)));
  return [name || userInfo().username, email && `<${email}>`].filter(Boolean).join(" ");
}
