// Decides whether a model is offered tools or asked to write its edits as text, from how its replies went.
import * as z from "zod";
import type { ModelFacts, ModelIdentity } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { orUndefined, PawlError } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { tryJson } from "../core/json.ts";
import { readText, writeWhole } from "../os/files.ts";
import { userPath } from "../os/paths.ts";
import type { CallOutcome } from "../tools/toolbox.ts";
import type { ParsedReply } from "./reply.ts";

export type Mode = "tools" | "text";

const MAX_MALFORMED_REPLIES = 3;
/** A model starts in text mode once it has failed to use tools in this many conversations. */
const MAX_FAILURES = 3;
/** Failures expire, because the model's server may have gained tool support. */
const FAILURE_EXPIRY_MS = 14 * 24 * 3600 * 1000;

const modeRecord = z.object({ edits: z.enum(["tools", "text"]), failures: z.number().default(1), at: z.number() });

export function startingMode({ tools, identity }: ModelFacts, configured?: Mode): Mode {
  return configured ?? (tools === false || (loadRecord(identity)?.failures ?? 0) >= MAX_FAILURES ? "text" : "tools");
}

/** The mode of one conversation. A configured mode never changes. */
export class ModeSelector {
  current: Mode = "tools";
  hasCalledTools = false;
  #model: ModelIdentity = { name: "", family: "" };
  #malformedReplies = 0;

  constructor(
    private readonly configured: Mode | undefined,
    private readonly emit: Emit,
  ) {}

  start(facts: ModelFacts): void {
    this.#model = facts.identity;
    this.current = startingMode(facts, this.configured);
  }

  observe({ form, malformed }: ParsedReply, outcomes: CallOutcome[]): void {
    const valid = form === "calls" ? outcomes.filter((outcome) => !outcome.malformed) : [];
    this.hasCalledTools ||= valid.length > 0;
    if (malformed || (form === "calls" && valid.length === 0)) this.#malformedReplies++;
    if (this.configured || this.current === "text") return;

    const record = loadRecord(this.#model);
    // A model that has ever edited with a tool keeps its tools.
    if (record?.edits === "tools") return;
    if (valid.some(({ written }) => written.length > 0)) saveRecord(this.#model, "tools", 0);
    else if (!this.hasCalledTools && (form === "edits" || this.#malformedReplies >= MAX_MALFORMED_REPLIES))
      this.#switchToText((record?.failures ?? 0) + 1);
  }

  serverRefusedTools(error: Error): void {
    if (this.current === "text") throw error;
    if (this.configured) throw new PawlError(error.message, 'Remove edits = "tools" from this lane.');
    this.#switchToText(MAX_FAILURES);
  }

  #switchToText(failures: number): void {
    this.current = "text";
    saveRecord(this.#model, "text", failures);
    this.emit({ type: "note", text: `${this.#model.name} did not call tools, so it will write its edits as text.` });
  }
}

function recordFile({ name, digest }: ModelIdentity): string {
  return userPath("state", "edits", `${sha256(`${name}\n${digest ?? ""}`).slice(0, 16)}.json`);
}

function loadRecord(model: ModelIdentity): z.infer<typeof modeRecord> | undefined {
  const record = orUndefined(() => modeRecord.parse(tryJson(readText(recordFile(model)))));
  return record?.edits === "text" && Date.now() - record.at > FAILURE_EXPIRY_MS ? undefined : record;
}

function saveRecord(model: ModelIdentity, edits: Mode, failures: number): void {
  const record = { version: 1, model: model.name, edits, failures, at: Date.now() };
  // The record only saves a request: the mode is detected again without it.
  orUndefined(() => writeWhole(recordFile(model), JSON.stringify(record)));
}
