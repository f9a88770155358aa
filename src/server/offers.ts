// What other programs may ask of Pawl, whichever way they reach it.
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { PawlError } from "../core/errors.ts";
import { COMMANDS } from "../features/commands.ts";
import type { Command } from "../features/shared/command.ts";
import { isWithin, realLocation } from "../os/paths.ts";
import { namedRun } from "../run/log/catalog.ts";
import type { Caller } from "../run/project.ts";
import { openRepository } from "../workspace/repository.ts";

export interface Offer {
  command: Command;
  input: z.ZodObject;
  writes: boolean;
}

/** Where a server's callers may go. Paths are real. */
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

/** Inputs are offered by name, so that none can turn off the sandbox, name an endpoint or read a file elsewhere. */
const OFFERED: Record<string, { fields: string[]; writes?: true }> = {
  run: { fields: ["task", "target", "editTests", "scope", "plan", "apply", "commit", ...LIMITS], writes: true },
  goal: { fields: ["goal", "jobs", "scope", "apply", ...LIMITS], writes: true },
  ask: { fields: ["question", "role", "var"] },
  review: { fields: ["range", "staged", "task"] },
  panel: { fields: ["question", "seat", "panel", "strategy", "rounds", "maxSeconds", "detach"] },
  show: { fields: ["id", "diff", "wait"] },
  stop: { fields: ["id"], writes: true },
  "memory search": { fields: ["query", "limit"] },
  "memory add": { fields: ["text"], writes: true },
};

const folderField = z.string().optional().describe("the project's folder, if not the one that Pawl was started in");

export function offers(): Offer[] {
  return Object.values(COMMANDS)
    .flat()
    .flatMap((command) => {
      const { fields, writes = false } = OFFERED[command.name] ?? {};
      if (!fields) return [];
      const schemaOf = (field: string): z.ZodType =>
        isWords(command, field) ? z.string() : command.input.shape[field];
      const shape = Object.fromEntries(fields.map((field) => [field, schemaOf(field)]));
      return { command, writes, input: z.strictObject({ ...shape, folder: folderField }) };
    });
}

/** A text that the shell hands over as several words, and a program as one. */
function isWords({ positional = [], input }: Command, field: string): boolean {
  return positional.includes(field) && input.shape[field]?.safeParse(["a word"]).success === true;
}

export async function invoke(
  offer: Offer,
  given: unknown,
  reach: Permissions,
  caller: Pick<Caller, "signal" | "emit">,
): Promise<object> {
  const { data, error } = offer.input.safeParse(given);
  if (!data) throw new PawlError(z.prettifyError(error));
  const { folder = ".", ...fields } = data as { folder?: string; id?: string };
  const cwd = realLocation(path.resolve(reach.cwd, folder));
  admit(cwd, reach, false);
  if (!fs.statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new PawlError(`${cwd} is not a folder.`, "Check `folder`.");
  // A run reaches the whole repository, and an id leads to the one that its run was in.
  const root = fields.id ? namedRun(fields.id).root : (await openRepository(cwd)).root;
  admit(root, reach, offer.writes);
  const { command } = offer;
  const input = Object.entries(fields).map(([field, value]) => [field, isWords(command, field) ? [value] : value]);
  return command.run(command.input.parse(Object.fromEntries(input)), { ...caller, cwd, confirm: async () => false });
}

export function mayRead(folder: string, { readable }: Permissions): boolean {
  return readable.some((allowed) => isWithin(allowed, folder));
}

export function admit(folder: string, reach: Permissions, writes: boolean): void {
  if (writes && !reach.mayWrite)
    throw new Forbidden("This server is read-only.", "Its user can start it with --allow-writes.");
  if (writes ? reach.trusted.some((allowed) => isWithin(allowed, folder)) : mayRead(folder, reach)) return;
  throw new Forbidden(
    `${folder} is not a trusted folder.`,
    "Pawl's user can name it with `pawl serve --trust`, or in `trusted_folders`.",
  );
}
