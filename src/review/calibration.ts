// Stores each reviewer's latest calibration, and tells whether it still holds.
import * as z from "zod";
import type { ModelIdentity } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { tryJson } from "../core/json.ts";
import { packageFile } from "../core/package.ts";
import { readText, writeWhole } from "../os/files.ts";
import { userPath } from "../os/paths.ts";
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
  cases: z.number().optional(),
});

export type CalibrationReceipt = z.output<typeof receiptSchema>;

/** A calibration on fewer clean or buggy cases than this changes nothing. */
export const MIN_CASES_PER_LABEL = 10;

export const SHIPPED_CORPUS: readonly string[] = ["go", "javascript", "python", "rust"].map((language) =>
  packageFile("calibration", `${language}.toml`),
);

/** `instructions` are those of the reviewer's role, which are read from its files if they are not given. */
export function readCalibration(identity: ModelIdentity, instructions?: string): CalibrationStatus {
  const text = readText(receiptFile(identity.name));
  if (text === undefined) return "uncalibrated";
  const receipt = receiptSchema.safeParse(tryJson(text)).data;
  // Earlier versions recorded a failure on any number of cases.
  if ((receipt?.cases ?? Infinity) < 2 * MIN_CASES_PER_LABEL) return "uncalibrated";
  const current =
    receipt &&
    receipt.model.digest === identity.digest &&
    receipt.prompt === promptDigest(instructions) &&
    receipt.corpus.digest === corpusDigest(receipt.corpus.file);
  if (!current) return "stale";
  return receipt.passed ? "passed" : "failed";
}

/** The worst status among several models. */
export function weakestCalibration(identities: readonly ModelIdentity[], instructions?: string): CalibrationStatus {
  const statuses = identities.map((identity) => readCalibration(identity, instructions));
  return WEAKEST_FIRST.find((status) => statuses.includes(status)) ?? "uncalibrated";
}

/** Saves a receipt as the latest of the model of that name. */
export function recordCalibration(name: string, receipt: CalibrationReceipt): void {
  writeWhole(receiptFile(name), `${JSON.stringify(receipt, null, 2)}\n`);
}

export function corpusDigest(file: string | undefined): string {
  return sha256(JSON.stringify((file ? [file] : SHIPPED_CORPUS).map(readText)));
}

function receiptFile(name: string): string {
  const readable = name.replace(/[^\w.-]+/g, "-").slice(-60);
  return userPath("state", "calibration", `${readable}-${sha256(name).slice(0, 8)}.json`);
}
