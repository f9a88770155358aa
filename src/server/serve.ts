import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { loadConfig } from "../config/load.ts";
import { PawlError } from "../core/errors.ts";
import { realLocation } from "../os/paths.ts";
import type { Caller } from "../run/project.ts";
import { openRepository } from "../workspace/repository.ts";

interface Options {
  mcp: boolean;
  http: boolean;
  port: number;
  trust: string[];
  allowWrites: boolean;
}

export async function serve({ mcp, http, port, trust, allowWrites }: Options, caller: Caller): Promise<void> {
  if (mcp === http) throw new PawlError("`pawl serve` speaks one protocol.", "Give --mcp or --http.");
  // Editors start their servers in the home folder, which is no project and must not become readable as one.
  const root = await openRepository(caller.cwd).then(
    (repository) => repository.root,
    () => undefined,
  );
  const saved = loadConfig(root ?? "/dev/null").config.trusted_folders.map((folder) =>
    folder.replace(/^~(?=\/|$)/, homedir()),
  );
  const relative = saved.find((folder) => !path.isAbsolute(folder));
  if (relative)
    throw new PawlError(
      `"${relative}" in trusted_folders would mean another folder wherever Pawl starts.`,
      "Give its full path.",
    );
  const missing = trust.find((folder) => !existsSync(path.resolve(caller.cwd, folder)));
  if (missing) throw new PawlError(`There is no folder ${missing}.`, "Check --trust.");
  const trusted = [...saved, ...trust].map((folder) => realLocation(path.resolve(caller.cwd, folder)));
  const reach = { cwd: caller.cwd, readable: [root ?? [], trusted].flat(), trusted, mayWrite: mcp || allowWrites };
  if (mcp) await (await import("./mcp.ts")).serveMcp(reach, caller.signal);
  else await (await import("./http.ts")).serveHttp(reach, port, caller);
}
