// What a reviewer's latest calibration still says about it.
import * as z from "zod";
import type { ModelIdentity } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { packageFile } from "../core/package.ts";
import { readText, writeWhole } from "../os/files.ts";
import { userPath } from "../os/folders.ts";
import { promptDigest } from "./review.ts";

const WEAKEST_FIRST = ["failed", "stale", "uncalibrated", "passed"] as const;

export type CalibrationStatus = (typeof WEAKEST_FIRST)[number];

const receiptSchema = z.object({
  version: z.literal(1),
  model: z.object({ name: z.string(), family: z.string(), digest: z.string().optional() }),
  prompt: z.string(),
  /** `file` is the user's own; without it, the cases are those that ship with Pawl. */
  corpus: z.object({ file: z.string().optional(), digest: z.string() }),
  passed: z.boolean(),
});

export type CalibrationReceipt = z.output<typeof receiptSchema>;

export const SHIPPED_CORPUS: readonly string[] = ["go", "javascript", "python", "rust"].map((language) =>
  packageFile("calibration", `${language}.toml`),
);

/** `instructions` are those of the reviewer's role, which are read anew if they are not given. */
export function calibrationOf(identity: ModelIdentity, instructions?: string): CalibrationStatus {
  const text = readText(receiptFile(identity.name));
  if (text === undefined) return "uncalibrated";
  const receipt = parseReceipt(text);
  const current =
    receipt &&
    receipt.model.digest === identity.digest &&
    receipt.prompt === promptDigest(instructions) &&
    receipt.corpus.digest === corpusDigest(receipt.corpus.file);
  if (!current) return "stale";
  return receipt.passed ? "passed" : "failed";
}

/** Several models stand as the worst of them. */
export function weakestCalibration(identities: readonly ModelIdentity[], instructions?: string): CalibrationStatus {
  const standings = identities.map((identity) => calibrationOf(identity, instructions));
  return WEAKEST_FIRST.find((standing) => standings.includes(standing)) ?? "uncalibrated";
}

/** Makes a receipt the standing of the model of that name. */
export function recordCalibration(name: string, receipt: CalibrationReceipt): void {
  writeWhole(receiptFile(name), `${JSON.stringify(receipt, null, 2)}\n`);
}

export function corpusDigest(file: string | undefined): string {
  return sha256(JSON.stringify((file ? [file] : SHIPPED_CORPUS).map(readText)));
}

function receiptFile(name: string): string {
  return userPath(
    "state",
    "calibration",
    `${name.replace(/[^\w.-]+/g, "-").slice(-60)}-${sha256(name).slice(0, 8)}.json`,
  );
}

function parseReceipt(text: string): CalibrationReceipt | undefined {
  try {
    return receiptSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
