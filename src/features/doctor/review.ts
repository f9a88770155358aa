import { resolveLane } from "../../config/lanes.ts";
import type { Config } from "../../config/schema.ts";
import type { Independence } from "../../core/chat.ts";
import { calibrationOf } from "../../review/calibration.ts";
import { modelFor } from "../../run/lanes/model.ts";
import { expectedIndependence, NAME_A_REVIEWER } from "../../run/pipeline.ts";
import type { Caller } from "../../run/project.ts";
import type { Check, CheckResult } from "./check.ts";

const CALIBRATE = "Measure it with `pawl calibrate`.";

const INDEPENDENCE: Record<Independence, CheckResult> = {
  independent: { result: "ok", detail: "The reviewer is of another family than the author." },
  related: {
    result: "warn",
    detail: "The reviewer is of the author's family, so it vouches only once calibrated.",
    fix: NAME_A_REVIEWER,
  },
  self: {
    result: "warn",
    detail: "The author reviews itself, so only tests can prove a change.",
    fix: NAME_A_REVIEWER,
  },
};

const STANDING: Record<ReturnType<typeof calibrationOf>, CheckResult> = {
  passed: { result: "ok", detail: "The reviewer passed calibration." },
  failed: {
    result: "warn",
    detail: "The reviewer failed calibration, so it neither vouches nor blocks.",
    fix: "Choose a stronger one.",
  },
  stale: {
    result: "warn",
    detail: "The reviewer's calibration is stale: its model, prompt or cases changed.",
    fix: CALIBRATE,
  },
  uncalibrated: { result: "warn", detail: "The reviewer is uncalibrated.", fix: CALIBRATE },
};

export async function checkReview(config: Config, { signal }: Caller): Promise<Check[]> {
  const model = (lane: Parameters<typeof modelFor>[0]) =>
    modelFor(lane, { config }, { emit: () => {}, deadline: Date.now() });
  try {
    const independence = await expectedIndependence({ config, signal, model });
    const { identity } = await model(resolveLane(config.lanes, "reviewer")).facts(signal);
    return [
      { name: "review:independence", ...INDEPENDENCE[independence] },
      { name: "review:calibration", ...STANDING[calibrationOf(identity)] },
    ];
  } catch {
    signal.throwIfAborted();
    return [
      {
        name: "review:independence",
        result: "warn",
        detail: "It cannot be told while a lane is down.",
        fix: "Mend the lanes above.",
      },
    ];
  }
}
