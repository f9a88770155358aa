import type { Lane } from "../../config/lanes.ts";
import { cooldownEnd } from "../../models/fallback.ts";

export { recordResult as noteResult } from "../../models/fallback.ts";
export const isBenched = (lane: Lane, now = Date.now()): boolean => cooldownEnd(lane) > now;
