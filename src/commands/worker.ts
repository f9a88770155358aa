import * as z from "zod";
import { plural } from "../core/text.ts";
import { type Command, command } from "./command.ts";
import { laneFlags, sandboxFlag, settingsOf } from "./flags.ts";

export const temporalFlags = z.object({
  temporal: z.string().min(1).describe("the Temporal server, as host:port"),
  remote: z.string().min(1).describe("the git remote, by name or URL, through which trees travel"),
  queue: z.string().min(1).default("pawl").describe("the Temporal task queue; one for each repository"),
  namespace: z.string().min(1).default("default").describe("the Temporal namespace"),
});

const workerCommand = command({
  name: "worker",
  summary: "Do the tasks of goals that run on Temporal, in this clone and on this machine's models",
  examples: ["pawl worker --temporal localhost:7233 --remote origin"],
  input: z.object({
    ...temporalFlags.shape,
    jobs: z.int().positive().max(64).optional().describe("tasks at once"),
    ...sandboxFlag.shape,
    ...laneFlags.shape,
  }),
  async run(input, caller) {
    const [{ openProject, withModels }, { serveTasks }] = await Promise.all([
      import("../flows/project.ts"),
      import("../flows/goal/temporal/worker.ts"),
    ]);
    const project = await openProject(caller, { ...settingsOf(input), jobs: input.jobs });
    return serveTasks(await withModels(project, caller, input.yes), caller, input);
  },
  render: ({ tasks }) => `The worker has stopped, after ${plural(tasks, "task")}.`,
});

export const workerCommands: Command[] = [workerCommand];
