// The commands that MCP and HTTP callers may run, and the folders that they may use.

import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { loadConfig } from "../config/load.ts";
import { PawlError } from "../core/errors.ts";
import { COMMANDS } from "../features/commands.ts";
import type { Command } from "../features/shared/command.ts";
import { expandHome, isWithin, realLocation } from "../os/paths.ts";
import { namedRun, type RunRow, type RunSummary, runDir } from "../run/log/catalog.ts";
import { readInvocation } from "../run/log/invocation.ts";
import type { Caller } from "../run/project.ts";
import { openRepository } from "../workspace/repository.ts";

export interface Endpoint {
  command: Command;
  input: z.ZodObject;
  writes: boolean;
}

/** Symbolic links in these paths are resolved. */
export interface Permissions {
  cwd: string;
  /** The project in which the server was started, and the trusted folders. */
  readable: string[];
  /** These may be written, if `mayWrite`. */
  trusted: string[];
  mayWrite: boolean;
}

export class Forbidden extends PawlError {}

const LIMITS = ["maxRounds", "maxSeconds", "detach"];

/** Inputs are listed by name, so that no caller can turn off the sandbox, name an endpoint or read a file elsewhere. */
const EXPOSED: Record<string, { fields: string[]; writes?: true }> = {
  run: {
    fields: ["task", "target", "editTests", "scope", "plan", "kind", "apply", "commit", "branch", ...LIMITS],
    writes: true,
  },
  goal: { fields: ["goal", "jobs", "scope", "apply", "commit", "branch", ...LIMITS], writes: true },
  send: { fields: ["id", "message", ...LIMITS], writes: true },
  accept: { fields: ["id"], writes: true },
  ps: { fields: ["all"] },
  ask: { fields: ["question", "role", "var"] },
  review: { fields: ["range", "path", "staged", "task"] },
  panel: { fields: ["question", "seat", "panel", "strategy", "rounds", "maxSeconds", "detach"] },
  show: { fields: ["id", "diff", "report", "wait"] },
  stop: { fields: ["id"], writes: true },
  "memory search": { fields: ["query", "limit"] },
  "memory add": { fields: ["text"], writes: true },
};

const folderField = z.string().optional().describe("the project's folder, if not the one that Pawl was started in");

export function endpoints(): Endpoint[] {
  return Object.values(COMMANDS)
    .flat()
    .flatMap((command) => {
      const { fields, writes = false } = EXPOSED[command.name] ?? {};
      if (!fields) return [];
      const fieldSchema = (field: string): z.ZodType =>
        isVariadic(command, field) ? z.string() : command.input.shape[field];
      const shape = Object.fromEntries(fields.map((field) => [field, fieldSchema(field)]));
      return { command, writes, input: z.strictObject({ ...shape, folder: folderField }) };
    });
}

/** An argument that is a list of words on the command line, and one string here. */
function isVariadic({ positional = [], input }: Command, field: string): boolean {
  return positional.includes(field) && input.shape[field]?.safeParse(["a word"]).success === true;
}

export async function invoke(
  endpoint: Endpoint,
  given: unknown,
  permissions: Permissions,
  caller: Pick<Caller, "signal" | "emit">,
): Promise<object> {
  const { data, error } = endpoint.input.safeParse(given);
  if (!data) throw new PawlError(z.prettifyError(error));
  const { folder = ".", ...fields } = data as { folder?: string; id?: string };
  const cwd = realLocation(path.resolve(permissions.cwd, folder));
  requireAccess(cwd, permissions, false);
  if (!fs.statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new PawlError(`${cwd} is not a folder.`, "Check `folder`.");
  // Check the repository's root too: a run can touch all of it, and an id may name a run in another.
  const root = fields.id ? namedRun(fields.id).root : (await openRepository(cwd)).root;
  requireAccess(root, permissions, endpoint.writes);
  const { command } = endpoint;
  const input = Object.entries(fields).map(([field, value]) => [field, isVariadic(command, field) ? [value] : value]);
  if (fields.id && ["send", "accept"].includes(command.name)) requireOrdinaryFlags(namedRun(fields.id));
  const parsed = command.input.parse(Object.fromEntries(input));
  const output: { runs?: RunRow[] } = await command.run(parsed, { ...caller, cwd, confirm: async () => false });
  return output.runs ? { runs: output.runs.filter((run) => mayRead(run.root, permissions)) } : output;
}

/** A continued run keeps the flags that its user gave, and some of those are not a caller's to use. */
function requireOrdinaryFlags({ id, parent }: RunSummary): void {
  const { sandbox, pr, temporal } = readInvocation(runDir(parent ?? id))?.input ?? {};
  if (sandbox === false || pr || temporal)
    throw new Forbidden(
      `Run ${id} was started with --no-sandbox, --pr or --temporal.`,
      "Only its user can continue it.",
    );
}

export async function loadPermissions(cwd: string, trust: string[], mayWrite: boolean): Promise<Permissions> {
  // Editors start their servers in the home folder, which is no project and must not become readable as one.
  const root = (await openRepository(cwd).catch(() => undefined))?.root;
  const { trusted_folders } = loadConfig(root ?? "/dev/null").config;
  const saved = trusted_folders.map(expandHome);
  const relative = saved.find((folder) => !path.isAbsolute(folder));
  if (relative) throw new PawlError(`"${relative}" in trusted_folders is a relative path.`, "Give its full path.");
  const missing = trust.find((folder) => !fs.existsSync(path.resolve(cwd, folder)));
  if (missing) throw new PawlError(`There is no folder ${missing}.`, "Check --trust.");
  const trusted = [...saved, ...trust].map((folder) => realLocation(path.resolve(cwd, folder)));
  return { cwd, readable: root ? [root, ...trusted] : trusted, trusted, mayWrite };
}

export function mayRead(folder: string, { readable }: Permissions): boolean {
  return readable.some((allowed) => isWithin(allowed, folder));
}

export function requireAccess(folder: string, permissions: Permissions, writes: boolean): void {
  if (writes && !permissions.mayWrite)
    throw new Forbidden("This server is read-only.", "Its user can start it with --allow-writes.");
  if (writes ? permissions.trusted.some((allowed) => isWithin(allowed, folder)) : mayRead(folder, permissions)) return;
  throw new Forbidden(
    `${folder} is not a trusted folder.`,
    "Pawl's user can name it with `pawl serve --trust`, or in `trusted_folders`.",
  );
}
