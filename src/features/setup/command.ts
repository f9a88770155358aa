import * as z from "zod";
import type { Discovery } from "../../acp/discover.ts";
import { PawlError } from "../../core/errors.ts";
import { paragraphs } from "../../core/text.ts";
import { command, type Paint } from "../shared/command.ts";
import { laneFlags, settingsOf, workFlags } from "../shared/flags.ts";
import { renderChecks } from "../shared/report.ts";
import type { Initialised } from "./init.ts";

export const doctorCommand = command({
  name: "doctor",
  summary: "Check the config, git, the sandbox, the tests and every model, and say how to fix what is wrong",
  examples: ["pawl doctor", "pawl doctor --connect-only"],
  input: z.object({
    connectOnly: z.boolean().default(false).describe("run no tests, and ask the models for nothing"),
    ...workFlags.pick({ test: true, sandbox: true }).shape,
    ...laneFlags.shape,
  }),
  async run(input, caller) {
    const { examine } = await import("../doctor/doctor.ts");
    return { checks: await examine(caller, settingsOf(input), input) };
  },
  render: ({ checks }, paint) => renderChecks(checks, paint),
  exitCode: ({ checks }) => (checks.some((check) => check.result === "fail") ? 1 : 0),
});

export const initCommand = command({
  name: "init",
  summary: "Write commented starter configs from what is found here",
  examples: ["pawl init", "pawl init --discover", "pawl init --skills"],
  input: z.object({
    discover: z.boolean().default(false).describe("instead, find installed agents and propose lanes for them"),
    skills: z.boolean().default(false).describe("instead, install skills that teach other agents to use Pawl"),
  }),
  async run({ skills, discover }, caller): Promise<Initialised | Discovery> {
    if (discover && skills) throw new PawlError("--discover and --skills are two jobs.", "Give one at a time.");
    if (discover) return (await import("../../acp/discover.ts")).discoverAgents();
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
