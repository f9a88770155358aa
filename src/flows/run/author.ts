import { type Conversation, converse, warmUp } from "../../agent/conversation.ts";
import { type Lane, resolveLane } from "../../config/lanes.ts";
import type { Sampling } from "../../core/chat.ts";
import { prompt } from "../../core/prompts.ts";
import type { Run } from "../record.ts";
import type { Station } from "./stations.ts";

type Options = Parameters<typeof converse>[0];

/** Loads the model and fills its cache with the fixed start of every request. Never fails. */
export async function warmAuthor(run: Run, station: Station): Promise<void> {
  await warmUp(authorOptions(run, station, resolveLane(run.config.lanes, "author")));
}

/** The `serial`th conversation of a run. The first takes the likeliest path, and later ones explore. */
export function startAuthor(run: Run, station: Station, lane: Lane, serial: number, focus: string[]): Conversation {
  const sampling: Sampling = { temperature: serial === 0 ? 0.2 : 0.8, seed: serial + 1 };
  return converse({ ...authorOptions(run, station, lane), sampling, focus });
}

function authorOptions(run: Run, { workspace }: Station, lane: Lane): Options {
  return {
    model: run.model(lane),
    edits: lane.edits,
    system: prompt("author#system"),
    site: workspace.author,
    access: "write",
    scope: run.config.scope,
    tree: () => workspace.capture(),
    signal: run.signal,
    emit: run.emit,
  };
}
