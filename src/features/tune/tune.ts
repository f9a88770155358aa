// `pawl tune`: the ordinary loop, run twice on each of the user's own tasks.
import type { Settings } from "../../config/layers.ts";
import { loadConfig } from "../../config/load.ts";
import {
  digestBasis,
  overlayFile,
  readOverlays,
  TUNABLE,
  type Tuned,
  tunedLayer,
  writeOverlays,
} from "../../config/overlay.ts";
import { orUndefined, PawlError } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import { type Caller, openProject, withModels } from "../../run/project.ts";
import { openRepository } from "../../workspace/repository.ts";
import { MIN_TASKS, type ReplayPair, sumReplays, type Totals, whyNotPromote } from "./evidence.ts";
import { pastTasks, replayAll } from "./replay.ts";

export interface TuneRequest {
  /** Each is key=value. */
  changes: string[];
  sample: number;
  promote: boolean;
  flags: Settings;
  yes: boolean;
}

export interface Tuning {
  /** The settings that were tried; with none, those in effect. */
  settings: Tuned;
  promoted: boolean;
  reason: string;
  comparison?: { current: Totals; candidate: Totals; tasks: ReplayPair[] };
}

const TEXT_KEYS = [TUNABLE.model, TUNABLE.edits, TUNABLE.prompt];

export async function tune(caller: Caller, { changes, sample, promote, flags, yes }: TuneRequest): Promise<Tuning> {
  const project = await openProject(caller, flags);
  const { root } = project.repository;
  const { open, heldOut } = pastTasks(root);
  const isActive = [...project.sources.values()].includes(overlayFile(root));
  const overlays = isActive ? readOverlays(root) : [];
  const active = overlays.at(-1)?.values ?? {};
  if (changes.length === 0) {
    const reason = `${plural(open.length, "verified run")} to try settings on, and ${heldOut.length} held out.`;
    return { settings: active, promoted: false, reason };
  }

  const settings = Object.fromEntries(changes.map(parseChange));
  const untuned = loadConfig(root, {}, { tuned: false }).config;
  const values = { ...active, ...settings };
  const changed = { sandbox: flags.sandbox, ...tunedLayer("--try", values, untuned).settings };
  const tried = { ...project, ...loadConfig(root, changed, { tuned: false }) };
  const tasks = (promote ? heldOut : open).slice(0, sample);
  if (promote && tasks.length < MIN_TASKS) {
    const reason = `Too few to tell: promotion takes ${MIN_TASKS} held-out runs, and the sample has ${tasks.length}.`;
    return { settings, promoted: false, reason };
  }
  if (tasks.length === 0) throw new PawlError("There is no verified run here to replay.", "Make some with `pawl run`.");

  const current = await withModels(project, caller, yes);
  const candidate = await withModels(tried, caller, yes);
  const { id, pairs } = await replayAll(caller, current, candidate, tasks);
  const totals = (side: "current" | "candidate"): Totals => sumReplays(pairs.map((pair) => pair[side]));
  const comparison = { current: totals("current"), candidate: totals("candidate"), tasks: pairs };
  const objection = promote
    ? whyNotPromote(pairs)
    : "Add --promote to test it on the held-out runs, and keep it if it is no worse.";
  if (objection) return { settings, comparison, promoted: false, reason: objection };

  writeOverlays(root, [...overlays, { values, basis: digestBasis(values, untuned), run: id }]);
  return { settings, comparison, promoted: true, reason: "Promoted. `pawl tune --rollback` undoes that." };
}

/** Needs no config, and no overlay that can be read. */
export async function rollBack(caller: Caller): Promise<Tuning> {
  const { root } = await openRepository(caller.cwd);
  // An overlay that cannot be read is removed whole.
  const overlays = orUndefined(() => readOverlays(root));
  if (overlays?.length === 0)
    throw new PawlError(
      "Nothing has been promoted here, so there is nothing to roll back.",
      "`pawl tune` shows the settings in effect.",
    );
  const left = overlays?.slice(0, -1) ?? [];
  writeOverlays(root, left);
  return { settings: left.at(-1)?.values ?? {}, promoted: false, reason: "Rolled back." };
}

function parseChange(change: string): [string, string | number] {
  const at = change.indexOf("=");
  if (at < 1) throw new PawlError(`"${change}" is not key=value.`, "For example: --try attempts=3.");
  const [name, value] = [change.slice(0, at).trim().toLowerCase(), change.slice(at + 1).trim()];
  const key = (Object.hasOwn(TUNABLE, name) && TUNABLE[name]) || name;
  return [key, TEXT_KEYS.includes(key) || !/\d/.test(value) ? value : Number(value)];
}
