import fs from "node:fs";
import * as z from "zod";
import { prompt } from "../core/prompts.ts";
import { printable, shellQuote } from "../core/text.ts";
import { defineTool, truncate } from "./tool.ts";

const TIMEOUT_SECONDS = 300;
const BACKGROUND_JOB = /[^&>|]&(\s|$)/;

/** Models write bash, whatever they are told. These folders are visible in every sandbox. */
export const SHELL = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"].find(fs.existsSync) ?? "/bin/sh";

export const shell = defineTool({
  name: "shell",
  access: "exec",
  schema: z.object({ command: z.string().min(1) }),
  async run({ command }, { site, maxChars, signal }) {
    const options = { signal, timeoutMs: TIMEOUT_SECONDS * 1000 };
    const { code, output, timedOut } = await site.run(`exec ${SHELL} -c -- ${shellQuote(command)}`, options);
    const lines = [
      truncate(printable(output).trimEnd(), maxChars, "more-output"),
      timedOut ? prompt("tools#timed-out", { seconds: TIMEOUT_SECONDS }) : prompt("tools#exit", { code }),
      BACKGROUND_JOB.test(command) && prompt("tools#background"),
    ];
    return { ok: code === 0 && !timedOut, text: lines.filter(Boolean).join("\n") };
  },
});
