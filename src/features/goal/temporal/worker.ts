import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { resolveLane } from "../../../config/lanes.ts";
import { Halt } from "../../../core/errors.ts";
import { connect } from "../../../models/connect.ts";
import type { Caller, Project } from "../../../run/project.ts";
import { recordRun } from "../../../run/record.ts";
import { prerequisites, type TaskResult } from "../schedule.ts";
import { doTask, jobsFor } from "../task.ts";
import { type Cluster, notInstalled, sharedSettings, unreachable, type WorkerJob } from "./cluster.ts";
import { GitTransport, remoteUrl } from "./git-transport.ts";
import type { Activities, TaskInput, TaskUpdate } from "./workflow.ts";

const HEARTBEAT_MS = 1000;

/** `pawl worker`: runs tasks until it is stopped. An unfinished task then goes to another worker. */
export async function serveTasks(project: Project, caller: Caller, cluster: Cluster): Promise<{ tasks: number }> {
  const [sdk, activity] = await Promise.all([import("@temporalio/worker"), import("@temporalio/activity")]).catch(
    notInstalled,
  );
  const { store, config } = project;
  const address = await remoteUrl(store, cluster.remote);
  const { slots } = await connect(resolveLane(config.lanes, "author"), caller).facts(caller.signal);
  let tasks = 0;

  const activities: Activities = {
    async runTask(input) {
      const cancelled = new AbortController();
      const cancel = (): void => cancelled.abort(new Halt("interrupt", "The goal no longer wants this task."));
      activity.cancellationSignal().addEventListener("abort", cancel);
      const signal = AbortSignal.any([cancelled.signal, caller.signal]);
      const heartbeat = setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
      try {
        const transport = new GitTransport(store, address, input.key);
        const update = await runTask(project, { ...caller, signal }, transport, input);
        tasks += 1;
        return update;
      } finally {
        clearInterval(heartbeat);
      }
    },
    async mergeTrees(key, ...trees) {
      const transport = new GitTransport(store, address, key);
      for (const tree of trees) await transport.receive(tree);
      const merged = await store.merge(...trees);
      return merged && transport.send(merged);
    },
  };

  const logger = new sdk.DefaultLogger("ERROR", ({ message }) => caller.emit({ type: "warning", text: message }));
  sdk.Runtime.install({ logger, shutdownSignals: [] });
  const connection = await sdk.NativeConnection.connect({ address: cluster.temporal }).catch(() =>
    unreachable(cluster),
  );
  try {
    const worker = await sdk.Worker.create({
      ...{ connection, activities, namespace: cluster.namespace, taskQueue: cluster.queue },
      workflowsPath: fileURLToPath(new URL("workflow.js", import.meta.url)),
      maxConcurrentActivityTaskExecutions: jobsFor(config, slots),
      // A stopped goal reaches its tasks with the next heartbeat that is sent.
      maxHeartbeatThrottleInterval: 2 * HEARTBEAT_MS,
    });
    caller.emit({ type: "note", text: `Taking tasks from queue ${cluster.queue} at ${cluster.temporal}.` });
    if (!caller.signal.aborted) await worker.runUntil(once(caller.signal, "abort"));
    return { tasks };
  } finally {
    await connection.close().catch(() => {});
  }
}

async function runTask(
  project: Project,
  caller: Caller,
  transport: GitTransport,
  { job, budget, id, from, notes, merged }: TaskInput,
): Promise<TaskUpdate> {
  const { tasks, options, settings, subdir, done } = await transport.receiveJson<WorkerJob>(job);
  const task = tasks.find((one) => one.id === id);
  if (!task) throw new Error(`The goal has no task ${id}.`);
  await transport.receive(from);
  const needed = done.filter((result) => prerequisites(task).includes(result.id));
  for (const note of notes) needed.push(await transport.receiveJson<TaskResult>(note));
  if (merged?.tree) await transport.receive(merged.tree);
  const first = merged?.note
    ? { ...(await transport.receiveJson<TaskResult>(merged.note)), tree: merged.tree }
    : undefined;

  const budgets = { ...options.budgets, ...budget };
  const here: Project = {
    ...project,
    repository: { ...project.repository, subdir },
    config: { ...project.config, ...sharedSettings(settings), budgets, on_end: undefined, on_wait: undefined },
    sources: new Map(),
  };
  let result: TaskResult | undefined;
  const { usage, reason } = await recordRun(here, caller, { kind: "task", task: task.task }, async (run) => {
    result = await doTask(run, options, task, from, needed, first);
    const { status, reason = "" } = result;
    return { status: status === "verified" || status === "unverified" ? status : "failed", reason };
  });
  // Thrown, so that Temporal gives the task to another worker.
  caller.signal.throwIfAborted();
  if (!result) throw new Error(reason);
  caller.emit({ type: "task", ...result });
  const { status, tree } = result;
  return { id, status, usage, tree: tree && (await transport.send(tree)), note: await transport.sendJson(result) };
}
