import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { prompt } from "../core/prompts.ts";
import { printable, shellQuote } from "../core/text.ts";
import { defineTool, truncate } from "./tool.ts";

const TIMEOUT_SECONDS = 300;
const BACKGROUND_JOB = /[^&>|]&(\s|$)/;
/** Captures the file in `cat > file`, `echo … > file` or `tee file`. Other commands write output, not the author's text. */
const WRITES_TEXT = /\b(?:(?:cat|echo|printf)\b[^|;&\n>]{0,999}>>?|tee(?: -a)? )\s{0,9}["']?([\w.@][\w./@-]{0,300})/g;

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
    const named = [...command.matchAll(WRITES_TEXT)].map(([, file = ""]) => path.normalize(file));
    const wrote = named.filter((file) => !file.startsWith("..") && fs.existsSync(path.join(site.dir, file)));
    return { ok: code === 0 && !timedOut, text: lines.filter(Boolean).join("\n"), wrote };
  },
});
