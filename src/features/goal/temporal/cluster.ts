import type { Config } from "../../../config/schema.ts";
import { errorCode, PawlError } from "../../../core/errors.ts";
import type { GoalTask } from "../plan.ts";
import type { TaskResult } from "../schedule.ts";
import type { TaskOptions } from "../task.ts";

export interface Cluster {
  /** The server's host and port. */
  temporal: string;
  namespace: string;
  queue: string;
  remote: string;
}

const SHARED = ["test", "junit", "lint", "scope", "known_failing", "private_terms", "attempts"] as const;

/** What workers are sent of a goal. Lanes, keys and the sandbox are each worker's own. */
export interface WorkerJob {
  tasks: GoalTask[];
  options: TaskOptions;
  /** The tasks that an earlier run did. */
  done: TaskResult[];
  settings: Pick<Config, (typeof SHARED)[number]>;
  /** The folder in which the tests are run. */
  subdir: string;
}

/** Includes unset settings too, so that they override the worker's own. */
export function sharedSettings(from: WorkerJob["settings"]): WorkerJob["settings"] {
  return Object.fromEntries(SHARED.map((key) => [key, from[key]])) as WorkerJob["settings"];
}

const PACKAGES = ["client", "worker", "workflow", "activity"].map((name) => `@temporalio/${name}@1.28.0`);

export function notInstalled(error: unknown): never {
  if (errorCode(error) !== "ERR_MODULE_NOT_FOUND") throw error;
  throw new PawlError(
    "Temporal's SDK is not installed.",
    `Install it beside Pawl: npm install --global ${PACKAGES.join(" ")}`,
  );
}

export function unreachable({ temporal }: Cluster): never {
  throw new PawlError(`No Temporal server answers at ${temporal}.`, "Start one with `temporal server start-dev`.");
}
