import type { Model } from "../../core/chat.ts";
import { PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import { estimateTokens, fence } from "../../core/text.ts";
import type { RunContext } from "../record.ts";
import type { Job } from "../solve.ts";
import { requireApprovedSpec } from "./approved.ts";
import type { Design } from "./design.ts";

const SHARE_OF_WINDOW = 0.4;

/** The design as `model` reads it. It is never cut: a part of it is not what was approved. */
export async function designNote({ file, text }: Design, model: Model, signal: AbortSignal): Promise<string> {
  const { window } = await model.facts(signal);
  if (estimateTokens(text) <= window * SHARE_OF_WINDOW) return prompt("spec#design", { file, text: fence(text) });
  throw new PawlError(
    `${file} is too long for the model's window of ${window} tokens.`,
    "Split the design, or raise the lane's `window`.",
  );
}

/** The job's design, if it names one. That is its task too, unless it has another. Throws unless it is approved. */
export function withDesign(run: RunContext, job: Job): { job: Job; spec?: Design } {
  if (job.spec === undefined) return { job };
  const spec = requireApprovedSpec(run, job.spec);
  const title = /^#+ (.{1,200})/m.exec(spec.text)?.[1]?.trim() ?? spec.file;
  return { job: { ...job, task: job.task || prompt("spec#build", { title }) }, spec };
}
