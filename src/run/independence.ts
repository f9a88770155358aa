import { type Lane, resolveLane } from "../config/lanes.ts";
import type { Independence, ModelIdentity } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import { independence } from "../models/identity.ts";
import type { RunContext } from "./record.ts";

export const NAME_A_REVIEWER = "Give the reviewer a model of another family: --review-model, or [lanes.reviewer].";

/** How far the reviewer stands from the author, by what their servers say before any work. */
export async function expectedIndependence(
  { config, model, signal }: Pick<RunContext, "config" | "model" | "signal">,
  author: Lane = resolveLane(config.lanes, "author"),
): Promise<Independence> {
  const identify = async (lane: Lane): Promise<ModelIdentity[]> => [(await model(lane).facts(signal)).identity];
  return independence(...(await Promise.all([identify(author), identify(resolveLane(config.lanes, "reviewer"))])));
}

export async function requireIndependence(run: RunContext, author: Lane): Promise<void> {
  const found = await expectedIndependence(run, author);
  if (found !== "independent")
    throw new PawlError(`An independent review is required, and this one would be "${found}".`, NAME_A_REVIEWER);
}
