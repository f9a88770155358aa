import * as z from "zod";
import type { Discovery } from "../../acp/catalog.ts";
import { PawlError } from "../../core/errors.ts";
import { paragraphs } from "../../core/text.ts";
import { truncate } from "../shared/columns.ts";
import { type Command, command, type Paint } from "../shared/command.ts";
import type { Initialised } from "./init.ts";
import type { ListEntry, Topic } from "./list.ts";

export const initCommand = command({
  name: "init",
  summary: "Write commented starter configs from what is found here",
  examples: ["pawl init", "pawl init --discover", "pawl init --skills"],
  input: z.object({
    discover: z.boolean().default(false).describe("instead, find installed agents and propose lanes for them"),
    skills: z.boolean().default(false).describe("instead, install skills that teach other agents to use Pawl"),
  }),
  async run({ skills, discover }, caller): Promise<Initialised | Discovery> {
    if (discover && skills) throw new PawlError("--discover and --skills cannot be combined.", "Give one at a time.");
    if (discover) return (await import("../../acp/catalog.ts")).discoverAgents();
    const { initialise, installSkills } = await import("./init.ts");
    return skills ? installSkills(caller) : initialise(caller);
  },
  render: (output, paint, { skills }) =>
    "agents" in output ? renderDiscovery(output, paint) : renderFiles(output, paint, skills),
  isData: ({ discover }) => discover,
});

export const schemaCommand = command({
  name: "schema",
  summary: "Print the JSON Schema of the config files",
  examples: ["pawl schema > ~/.config/pawl/schema.json"],
  input: z.object({}),
  run: async () => z.toJSONSchema((await import("../../config/schema.ts")).configSchema, { io: "input" }),
  render: (schema) => JSON.stringify(schema, null, 2),
  isData: () => true,
});

function renderFiles({ files }: Initialised, paint: Paint, areSkills: boolean): string {
  const lines = files.map(({ path, written }) =>
    written ? `${paint("good", "Wrote")} ${path}` : `${paint("dim", "Kept ")} ${path}, which exists`,
  );
  return [...lines, areSkills ? "Commit them to share them with your team." : "Next: pawl doctor"].join("\n");
}

function renderDiscovery({ agents, toml }: Discovery, paint: Paint): string {
  const found = agents.map(({ name, program }) => `${paint("good", name)}  ${program}`).join("\n");
  return paragraphs(
    found || "No agent is installed.",
    toml && `To use them as lanes, add this to your own config:\n\n${toml.trim()}`,
  );
}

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

/** Shows the most common source once, beside the name, and any other beside its value. */
function renderEntry({ name, settings, error }: ListEntry, paint: Paint): string {
  const uses = (source: string): number => settings.filter((one) => one.source === source).length;
  const [usual = ""] = [...new Set(settings.map(({ source }) => source))].sort((a, b) => uses(b) - uses(a));
  const width = Math.max(0, ...settings.map(({ key }) => key.length));
  const lines = settings.map(
    ({ key, value, source }) =>
      `  ${key.padEnd(width)}  ${renderValue(value)}${source === usual ? "" : paint("dim", ` (${source})`)}`,
  );
  if (lines.length > 0) return [`${paint("bold", name)} ${paint("dim", `(${usual})`)}`, ...lines].join("\n");
  return `${paint("bold", name)}\n  ${error ? paint("bad", error) : paint("dim", "Nothing is set.")}`;
}

function renderValue(value: unknown): string {
  return truncate((typeof value === "string" ? value : JSON.stringify(value)).replace(/\s+/g, " "), VALUE_CHARS);
}
