import * as z from "zod";
import { plural } from "../../../core/text.ts";
import { command } from "../../shared/command.ts";
import { jobsFlag, laneFlags, projectFor, sandboxFlag } from "../../shared/flags.ts";

export const temporalFlags = z.object({
  temporal: z.string().min(1).describe("the Temporal server, as host:port"),
  remote: z.string().min(1).describe("the git remote, by name or URL, through which trees travel"),
  queue: z.string().min(1).default("pawl").describe("the Temporal task queue; one for each repository"),
  namespace: z.string().min(1).default("default").describe("the Temporal namespace"),
});

export const workerCommand = command({
  name: "worker",
  summary: "Do the tasks of goals that run on Temporal, in this clone and on this machine's models",
  examples: ["pawl worker --temporal localhost:7233 --remote origin"],
  input: z.object({ ...temporalFlags.shape, ...jobsFlag.shape, ...sandboxFlag.shape, ...laneFlags.shape }),
  async run(input, caller) {
    const { serveTasks } = await import("./worker.ts");
    return serveTasks(await projectFor(input, caller), caller, input);
  },
  render: ({ tasks }) => `The worker has stopped, after ${plural(tasks, "task")}.`,
});
