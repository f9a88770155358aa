// Whether a model is offered tools or asked for text. It is never probed: what its replies show is remembered.
import * as z from "zod";
import type { ModelFacts, ModelIdentity } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { readText, writeWhole } from "../os/files.ts";
import { userPath } from "../os/folders.ts";

export type Mode = "tools" | "text";

/** A model in text mode gets no chance to show more, and its server may have learnt to pass tools on. */
const TEXT_MODE_MS = 14 * 24 * 3600 * 1000;
const record = z.object({ version: z.literal(1), edits: z.enum(["tools", "text"]), at: z.number() });

function fileOf({ name, digest }: ModelIdentity): string {
  return userPath("state", "edits", `${sha256(`${name}\n${digest ?? ""}`).slice(0, 16)}.json`);
}

/** "tools" once the model has made an edit with one, and "text" once it has shown that it cannot. */
export function remembered(model: ModelIdentity): Mode | undefined {
  try {
    const { edits, at } = record.parse(JSON.parse(readText(fileOf(model)) ?? ""));
    return edits === "text" && Date.now() - at > TEXT_MODE_MS ? undefined : edits;
  } catch {
    return undefined;
  }
}

export function remember(model: ModelIdentity, edits: Mode): void {
  if (remembered(model) === edits) return;
  try {
    writeWhole(fileOf(model), `${JSON.stringify({ version: 1, model: model.name, edits, at: Date.now() })}\n`);
  } catch {
    // It will be found out again.
  }
}

export function startingMode(facts: ModelFacts, configured?: Mode): Mode {
  return configured ?? (facts.tools === false ? "text" : (remembered(facts.identity) ?? "tools"));
}
