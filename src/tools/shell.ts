import * as z from "zod";
import { prompt } from "../core/prompts.ts";
import { printable } from "../core/text.ts";
import { defineTool } from "./tool.ts";
import { bounded } from "./view.ts";

const TIMEOUT_SECONDS = 300;

export const shell = defineTool({
  name: "shell",
  access: "exec",
  schema: z.object({ command: z.string().min(1) }),
  async run({ command }, { site, room, signal }) {
    const { code, output, timedOut } = await site.run(command, { signal, timeoutMs: TIMEOUT_SECONDS * 1000 });
    const status = timedOut ? prompt("tools#timed-out", { seconds: TIMEOUT_SECONDS }) : prompt("tools#exit", { code });
    const shown = bounded(printable(output).trimEnd(), room, "more-output");
    return { ok: code === 0 && !timedOut, text: shown ? `${shown}\n${status}` : status };
  },
});
