import * as z from "zod";
import { prompt } from "../core/prompts.ts";
import { defineTool } from "./tool.ts";

export const finish = defineTool({
  name: "finish",
  access: "read",
  schema: z.object({ summary: z.string().default(""), blocked: z.boolean().optional() }),
  async run({ summary, blocked }) {
    return { ok: true, text: prompt("tools#finished"), ending: { kind: blocked ? "blocked" : "finished", summary } };
  },
});
