import fs from "node:fs";
import path from "node:path";
import type { Model } from "../../core/chat.ts";
import { sha256 } from "../../core/digest.ts";
import { explain, PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import { decodeStrictly, estimateTokens, fence } from "../../core/text.ts";
import { realLocation, resolveWithin } from "../../os/paths.ts";
import type { Repository } from "../../workspace/repository.ts";

/** A design as it is now. The text and the digest come from one reading. */
export interface Design {
  /** From the repository's root. */
  file: string;
  sha256: string;
  text: string;
}

const MAX_BYTES = 2 ** 20;
const SHARE_OF_WINDOW = 0.4;

/** From the root, for a path that is absolute or typed where the user stands. */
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
