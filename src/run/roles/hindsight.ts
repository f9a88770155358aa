import { prompt, type Values } from "../../core/prompts.ts";
import { clip } from "../../core/text.ts";
import { readableRuns } from "../log/catalog.ts";
import type { Project } from "../project.ts";
import { checkAllSpecs } from "../spec.ts";

const MAX_RUNS = 12;
const line = (text: string): string => clip(text, 240).replace(/\s+/g, " ");

/** What has happened in this repository, for a role that looks back. */
export function hindsight({ repository }: Project): Values {
  const runs: string[] = [];
  for (const { id, root, status, task, reason = "", attempt } of readableRuns()) {
    if (root !== repository.root || !attempt || status === "running") continue;
    const values = { id, status, task: line(task) || prompt("author#fix-tests"), reason: line(reason) };
    if (runs.push(prompt("roles#past-run", values)) === MAX_RUNS) break;
  }
  const drifted = checkAllSpecs(repository).filter(({ state }) => state !== "approved");
  return {
    "past-runs": runs.join("\n") || prompt("roles#none"),
    "drifted-designs": drifted.map(({ reason }) => `- ${reason}`).join("\n") || prompt("roles#none"),
  };
}
