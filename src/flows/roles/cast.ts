import { resolveLane } from "../../config/lanes.ts";
import { prompt } from "../../core/prompts.ts";
import type { Part } from "../converse.ts";
import type { Run } from "../record.ts";

export async function castAuthor({ config }: Run): Promise<Part> {
  return {
    lane: resolveLane(config.lanes, "author"),
    system: prompt("author#system"),
    access: "write",
    scope: config.scope,
  };
}
