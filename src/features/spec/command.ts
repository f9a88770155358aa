import * as z from "zod";
import { paragraphs, shellQuote } from "../../core/text.ts";
import { askFlags, exitCodeOfAnswer } from "../ask/command.ts";
import { type Command, command } from "../shared/command.ts";
import { parseVars, projectFor, settingsFromFlags } from "../shared/flags.ts";
import { readTask } from "../shared/task.ts";

const file = z.string().min(1).describe("the design");

const draftCommand = command({
  name: "spec draft",
  summary: "Write a design from a request, or revise one from the findings of its review",
  examples: ['pawl spec draft "Percentage discounts" --out docs/discounts.md'],
  positional: ["request"],
  input: z.object({
    request: z.string().trim().min(1).describe("what to design, or - to read it from standard input"),
    out: z.string().min(1).optional().describe("the file to write or revise; by default, a new one in docs/designs"),
    ...askFlags.shape,
  }),
  async run(input, caller) {
    const [vars, request] = [parseVars(input.var), await readTask(input.request, undefined, caller)];
    const project = await projectFor(input, caller);
    return (await import("./design.ts")).draftSpec(project, caller, { request, out: input.out, vars });
  },
  render: ({ file, status, reason }, paint) =>
    file
      ? `${paint("good", "Wrote")} ${file}\nRead it, and then: pawl spec review ${shellQuote(file)}`
      : `${paint("bad", status)}  ${reason}`,
  exitCode: (drafted) => exitCodeOfAnswer(drafted),
});

const reviewCommand = command({
  name: "spec review",
  summary: "Have a fresh reviewer read a design. Exits 0 if it is clean, 1 with findings, 2 with no review",
  examples: ["pawl spec review docs/discounts.md"],
  positional: ["file"],
  input: z.object({ file, ...askFlags.omit({ var: true }).shape }),
  async run(input, caller) {
    const { openProject, withModels } = await import("../../run/project.ts");
    const opened = await openProject(caller, settingsFromFlags(input));
    const design = (await import("../../run/spec.ts")).readDesign(opened.repository, input.file);
    const project = await withModels(opened, caller, input.yes);
    return (await import("./design.ts")).reviewSpec(project, caller, design);
  },
  render: ({ verdict, findings, reason }, paint, input) =>
    paragraphs(
      ...findings.map(
        ({ path, line, severity, problem, quote }) =>
          `${paint("bold", `${path}:${line}`)}  ${severity}  ${problem}\n${paint("dim", quote.trim().replace(/^/gm, "  | "))}`,
      ),
      `${paint(verdict === "approve" ? "good" : "bad", verdict)}  ${reason}`,
      verdict === "approve" && `If you agree with it: pawl spec approve ${shellQuote(input.file)}`,
      verdict === "revise" && `To have it revised: pawl spec draft "Fix the findings" --out ${shellQuote(input.file)}`,
    ),
  exitCode: (reviewed) => (reviewed.verdict === "revise" ? 1 : exitCodeOfAnswer(reviewed)),
});

const approveCommand = command({
  name: "spec approve",
  summary: "Approve a design's exact bytes, which need a clean review",
  examples: ["pawl spec approve docs/discounts.md"],
  positional: ["file"],
  input: z.object({
    file,
    by: z.string().trim().min(1).optional().describe("the approver, if not your git identity"),
    withoutReview: z.boolean().default(false).describe("approve with no clean review, and record that"),
  }),
  run: async (input, { cwd }) => (await import("./approve.ts")).approveSpec(cwd, input),
  render: ({ approved, reason, record }, paint) =>
    approved ? `${reason}\nCommit ${record} with it.` : `${paint("bad", "refused")}  ${reason}`,
  exitCode: ({ approved }) => (approved ? 0 : 1),
});

const checkCommand = command({
  name: "spec check",
  summary: "Exit 1 unless each design is as it was approved",
  examples: ["pawl spec check", "pawl spec check docs/*.md"],
  positional: ["files"],
  input: z.object({ files: z.array(file).default([]).describe("designs; by default, all that were ever approved") }),
  async run({ files }, { cwd }) {
    const designs = await (await import("./approve.ts")).checkSpecs(cwd, files);
    const reason = designs.map((design) => design.reason).join("\n") || "No design has been approved here.";
    return { approved: designs.every(({ state }) => state === "approved"), reason, designs };
  },
  render: ({ designs, reason }, paint) =>
    designs
      .map((design) => `${design.state === "approved" ? paint("good", "✓") : paint("bad", "✗")} ${design.reason}`)
      .join("\n") || reason,
  exitCode: ({ approved }) => (approved ? 0 : 1),
});

export const specCommands: Command[] = [draftCommand, reviewCommand, approveCommand, checkCommand];
