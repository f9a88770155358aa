import * as z from "zod";
import { paragraphs } from "../../core/text.ts";
import { cut } from "../shared/columns.ts";
import { type Command, command, type Paint } from "../shared/command.ts";
import type { ListEntry, Topic } from "./list.ts";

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
    run: async (_, caller) => ({ [topic]: await (await import("./list.ts")).list(caller, topic) }),
    render: (output, paint) => paragraphs(...(output[topic] ?? []).map((entry) => renderEntry(entry, paint))),
  }),
);

/** The source of most of its values stands beside its name, and any other beside its value. */
function renderEntry({ name, settings, error }: ListEntry, paint: Paint): string {
  const uses = (source: string): number => settings.filter((one) => one.source === source).length;
  const [usual = ""] = [...new Set(settings.map(({ source }) => source))].sort((a, b) => uses(b) - uses(a));
  const width = Math.max(0, ...settings.map(({ key }) => key.length));
  const lines = settings.map(
    ({ key, value, source }) =>
      `  ${key.padEnd(width)}  ${brief(value)}${source === usual ? "" : paint("dim", ` (${source})`)}`,
  );
  if (lines.length > 0) return [`${paint("bold", name)} ${paint("dim", `(${usual})`)}`, ...lines].join("\n");
  return `${paint("bold", name)}\n  ${error ? paint("bad", error) : paint("dim", "Nothing is set.")}`;
}

function brief(value: unknown): string {
  return cut((typeof value === "string" ? value : JSON.stringify(value)).replace(/\s+/g, " "), VALUE_CHARS);
}
