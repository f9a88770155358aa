import * as z from "zod";
import { paragraphs } from "../core/text.ts";
import type { Entry, Setting, Topic } from "../flows/list.ts";
import { aligned } from "./columns.ts";
import { type Command, command, type Paint } from "./command.ts";

const VALUE_CHARS = 60;

const TOPICS: Record<Topic, string> = {
  roles: "each role's fields",
  rules: "the rules that roles can include",
  skills: "the skills that roles can include",
  lanes: "each lane, with what it inherits",
  config: "every setting",
};

export const listCommands: Command[] = (Object.keys(TOPICS) as Topic[]).map((topic) =>
  command({
    name: `list ${topic}`,
    summary: `Show ${TOPICS[topic]}, and where each value comes from`,
    examples: [`pawl list ${topic}`],
    input: z.object({}),
    run: async (_, caller) => ({ [topic]: await (await import("../flows/list.ts")).list(caller, topic) }),
    render: (output, paint) => paragraphs(...(output[topic] ?? []).map((entry) => renderEntry(entry, paint))),
  }),
);

function renderEntry({ name, settings, error }: Entry, paint: Paint): string {
  const rows = aligned(settings.map((setting) => [setting.key, brief(setting), setting.source]));
  const lines = rows.map(([key, value, source = ""]) => `  ${key}  ${value}  ${paint("dim", source)}`);
  const otherwise = error ? paint("bad", error) : paint("dim", "Nothing is set.");
  return [paint("bold", name), ...(lines.length > 0 ? lines : [`  ${otherwise}`])].join("\n");
}

function brief({ value }: Setting): string {
  const line = (typeof value === "string" ? value : JSON.stringify(value)).replace(/\s+/g, " ");
  return line.length > VALUE_CHARS ? `${line.slice(0, VALUE_CHARS - 1)}…` : line;
}
