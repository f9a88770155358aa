import path from "node:path";
import { resolveLane } from "../../config/lanes.ts";
import type { Settings } from "../../config/layers.ts";
import { PawlError } from "../../core/errors.ts";
import { corpusDigest } from "../../review/calibration.ts";
import { type Caller, openProject, type Project, withModels } from "../../run/project.ts";
import { type Calibration, type Corpus, calibrate } from "./calibrate.ts";
import { type CorpusPart, readCases, shippedCases } from "./cases.ts";

export interface CalibrationRequest {
  lanes: string[];
  cases?: string;
  fromHistory: boolean;
  commits: number;
  part: CorpusPart;
  yes: boolean;
}

/** One lane after another, as models that share a machine would evict each other. */
export async function calibrateLanes(
  caller: Caller,
  request: CalibrationRequest,
  flags: Settings,
): Promise<Calibration[]> {
  if (request.cases && request.fromHistory) {
    throw new PawlError("--cases and --from-history name different cases.", "Give one of them.");
  }
  const project = await withModels(await openProject(caller, flags), caller, request.yes);
  const names = request.lanes.length > 0 ? new Set(request.lanes) : ["reviewer"];
  const lanes = [...names].map((name) => resolveLane(project.config.lanes, name));
  const corpus = await corpusFor(project, caller, request);
  const results: Calibration[] = [];
  for (const lane of lanes) results.push(await calibrate(lane, corpus, { ...project, ...caller }));
  return results;
}

async function corpusFor(project: Project, caller: Caller, request: CalibrationRequest): Promise<Corpus> {
  const { cases, fromHistory, commits, part } = request;
  const file = fromHistory
    ? await (await import("./history.ts")).casesFromHistory(project, caller, commits)
    : cases && path.resolve(caller.cwd, cases);
  if (!file) return { cases: shippedCases(part), source: { part, digest: corpusDigest(undefined) } };
  if (fromHistory) caller.emit({ type: "note", text: `The cases are in ${file}` });
  return { cases: readCases(file), source: { file, digest: corpusDigest(file) } };
}
