// What each model of a run was told, said and ran. It is for the user alone, and is no part of the receipt.
import fs from "node:fs";
import path from "node:path";
import type { Lane } from "../../config/lanes.ts";
import type { Message, Model, ToolCall } from "../../core/chat.ts";
import { sha256 } from "../../core/digest.ts";
import { explain } from "../../core/errors.ts";
import { parseArguments } from "../../core/json.ts";
import { clip, paragraphs, printable, redacted } from "../../core/text.ts";
import { readText } from "../../os/files.ts";
import { type RunSummary, runDir } from "./catalog.ts";

const MAX_MESSAGE_CHARS = 100_000;
/** Past this size, the middle half of the file is dropped. */
const MAX_FILE_BYTES = 4_000_000;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW/i;
/** The secrets that `redacted` misses, because they are not one long random word. */
const SECRET_TEXT =
  /(?<=PRIVATE KEY[A-Z ]{0,9}-----)[^-]+|(?<=:\/\/[^\s:/@]{0,99}:)[^\s/@]+(?=@)|(?<=(?:api_?key|secret|secret_\w{1,20}|token|passw(?:or)?d)["']? ?[:=] ?["']?)(?=\S{0,99}\d)[\w+/=!-]{8,}/gi;

const transcriptFile = (dir: string): string => path.join(dir, "transcript.txt");

/** A goal's transcript is followed by those of its tasks. */
export function readTranscript({ id, tasks }: RunSummary): string {
  const read = (run: string): string => readText(transcriptFile(runDir(run)))?.trimEnd() ?? "";
  const parts = tasks.map(({ title, id, run }) => !!run && `══ Task ${printable(title ?? id)}\n\n${read(run)}`);
  return paragraphs(read(id), ...parts) || "No model's messages were recorded for this run.";
}

/** `model`, with each request and reply appended to the transcript in `dir`. */
export function transcribed(model: Model, lane: Lane, dir: string): Model {
  return {
    facts: (signal) => model.facts(signal),
    async chat(request) {
      const { messages, sampling, maxTokens } = request;
      const isWarmUp = maxTokens === 1;
      if (isWarmUp) return model.chat(request);
      // Conversations that run at once are told apart by how they start.
      const speaker = `${lane.name} ${sha256(JSON.stringify([messages.slice(0, 2), sampling])).slice(0, 4)}`;
      const record = (title: string, text: string): void => append(dir, `── ${speaker}: ${title}`, text, lane);
      // Everything up to the last reply was recorded with an earlier request.
      for (const message of messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1))
        record(describeRole(message), message.content);
      try {
        const reply = await model.chat(request);
        record(`${reply.model.name} said`, paragraphs(reply.text, ...reply.calls.map(describeCall)));
        return reply;
      } catch (error) {
        record("the request failed", explain(error));
        throw error;
      }
    },
  };
}

function describeRole(message: Message): string {
  if (message.role === "tool") return `result of ${message.name}`;
  return message.role === "system" ? "instructions" : "was told";
}

function describeCall({ name, arguments: raw }: ToolCall): string {
  const show = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  const lines = Object.entries(parseArguments(raw) ?? { raw }).map(([key, value]) => `${key}: ${show(value)}`);
  return [`> ${name}`, ...lines].join("\n");
}

function append(dir: string, heading: string, text: string, { api_key }: Lane): void {
  const variables = Object.entries(process.env).flatMap(([name, value]) => (SECRET_NAME.test(name) ? value : []));
  let safe = printable(text);
  for (const key of [api_key, ...variables]) if (key && key.length >= 8) safe = safe.replaceAll(key, "[key]");
  safe = clip(redacted(safe.replace(SECRET_TEXT, "[key]")), MAX_MESSAGE_CHARS);
  const file = transcriptFile(dir);
  try {
    // The text is indented, so that it cannot pass for a heading.
    fs.appendFileSync(file, `${printable(heading)}\n${safe.replace(/^(?=.)/gm, "  ")}\n\n`, { mode: 0o600 });
    if (fs.statSync(file).size <= MAX_FILE_BYTES) return;
    const whole = readText(file) ?? "";
    fs.writeFileSync(file, clip(whole, whole.length / 2));
  } catch {
    // A run does not depend on its transcript. A full disk is reported by the next write that matters.
  }
}
