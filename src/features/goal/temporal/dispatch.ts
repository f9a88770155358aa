// The goal's own side of Temporal: it hands out the tasks, and copies what the workers do into its log and its store.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Connection } from "@temporalio/client";
import { explain, PawlError } from "../../../core/errors.ts";
import type { TaskState } from "../../../core/events.ts";
import { summarise } from "../../../run/log/catalog.ts";
import type { Caller, Project } from "../../../run/project.ts";
import type { Origin, RunContext } from "../../../run/record.ts";
import { testFolder } from "../../../run/workspaces.ts";
import { type GoalReport, type GoalRequest, runGoal } from "../goal.ts";
import type { TaskResult } from "../schedule.ts";
import { jobsFor, type Workload } from "../workload.ts";
import { type Cluster, notInstalled, sharedSettings, unreachable, type WorkerJob } from "./cluster.ts";
import { addressOf, GitTransport } from "./git-transport.ts";
import type { Commission, Sealed } from "./workflow.ts";

interface Line {
  connection: Connection;
  client: Client;
  courierOf(goal: string, base: string): GitTransport;
}

const POLL_MS = 1000;
const QUERY_MS = 15_000;

const workflowOf = (goal: string): string => `pawl-${goal}`;

/** `runGoal`, with its tasks done by `pawl worker`. */
export async function runGoalOnWorkers(
  project: Project,
  caller: Caller & Origin,
  request: GoalRequest,
  cluster: Cluster,
): Promise<GoalReport> {
  const sdk = await import("@temporalio/client").catch(notInstalled);
  const address = await addressOf(project.store, cluster.remote);
  const connection = await sdk.Connection.connect({ address: cluster.temporal }).catch(() => unreachable(cluster));
  const line: Line = {
    connection,
    client: new sdk.Client({ connection, namespace: cluster.namespace }),
    courierOf: (goal, base) => new GitTransport(project.store, address, { goal, base }),
  };
  try {
    const earlier = [...(request.earlier ?? []), ...(await doneMeanwhile(line, caller))];
    const dispatch = (run: RunContext, workload: Workload): Promise<void> => handOut(line, cluster, run, workload);
    return await runGoal(project, caller, { ...request, earlier, dispatch });
  } finally {
    await connection.close();
  }
}

async function handOut(line: Line, { queue }: Cluster, run: RunContext, workload: Workload): Promise<void> {
  const { tasks, tree, done, settle } = workload;
  // An approval is this machine's to check. The planner has read the design, and the whole is judged against it.
  const orders = { ...workload.orders, job: { ...workload.orders.job, spec: undefined } };
  const route = { goal: run.id, base: tree };
  const courier = line.courierOf(route.goal, route.base);
  const { budgets } = run.config;
  const settings = sharedSettings(run.config);
  const subdir = testFolder(run);
  const spent = run.budget.spending;
  try {
    await courier.send(tree);
    const commission: Commission = {
      ...{ route, tree, jobs: jobsFor(run.config) },
      brief: await courier.sendNote({ tasks, orders, settings, subdir, done } satisfies WorkerJob),
      tasks: tasks.map(({ id, needs }) => ({ id, needs })),
      done: done.map(({ id, status, step }) => ({ id, status, step })),
      allowance: {
        turns: budgets.turns - spent.requests,
        tokens: budgets.tokens - spent.inputTokens - spent.outputTokens,
        cost: budgets.cost - spent.cost,
      },
    };
    const workflow = await line.client.workflow
      .start("goal", {
        workflowId: workflowOf(run.id),
        taskQueue: queue,
        args: [commission],
        workflowExecutionTimeout: Math.max(1000, run.budget.deadline - Date.now()),
      })
      .catch((error: Error) => {
        throw new PawlError(
          `Temporal did not take the goal: ${explain(error.cause ?? error)}`,
          "Check the server and --namespace.",
        );
      });
    run.emit({ type: "ready" });
    run.emit({ type: "note", text: `Workflow ${workflowOf(run.id)} waits for workers on queue ${queue}.` });
    const finished = line.connection.withAbortSignal(run.signal, () => workflow.result() as Promise<Sealed[]>);
    try {
      for (let told = 0, all: Sealed[] | undefined; !all; ) {
        all = await Promise.race([finished, sleep(POLL_MS, undefined)]);
        // Only a worker can answer, and there may be none for a while.
        for (const item of all?.slice(told) ?? (await newsOf(line, run.id, told, run.signal).catch(() => []))) {
          if (item.usage) run.budget.charge(item.usage, item.usage.requests);
          else if (item.status === "running") run.emit({ type: "task", ...item });
          else settle(await unseal(courier, item));
          told += 1;
        }
      }
    } catch (error) {
      await workflow.terminate("The goal has ended.").catch(() => {});
      run.signal.throwIfAborted();
      throw error;
    }
  } finally {
    await courier.clear().catch((error) => {
      run.emit({ type: "warning", text: `refs/pawl/${run.id} is still on the remote: ${explain(error)}` });
    });
  }
}

/** A workflow goes on when the goal's process dies. This ends it, and takes in what it did. */
async function doneMeanwhile(line: Line, { continues, signal, emit }: Caller & Origin): Promise<TaskState[]> {
  const dead = continues ? summarise(continues) : undefined;
  if (dead?.status !== "died" || !dead.start) return [];
  const workflow = line.client.workflow.getHandle(workflowOf(dead.id));
  try {
    const merged = (await newsOf(line, dead.id, 0, signal)).filter(({ step }) => step);
    const courier = line.courierOf(dead.id, merged[0]?.step?.from ?? dead.start);
    const results: TaskResult[] = [];
    for (const item of merged) results.push(await unseal(courier, item));
    await workflow.terminate("The goal was taken up by another run.").catch(() => {});
    await courier.clear();
    return results;
  } catch (error) {
    emit({ type: "warning", text: `What workflow ${workflowOf(dead.id)} did cannot be had: ${explain(error)}` });
    await workflow.terminate("The goal was taken up by another run.").catch(() => {});
    return [];
  }
}

function newsOf({ connection, client }: Line, goal: string, from: number, signal: AbortSignal): Promise<Sealed[]> {
  const patience = AbortSignal.any([signal, AbortSignal.timeout(QUERY_MS)]);
  return connection.withAbortSignal(patience, () => client.workflow.getHandle(workflowOf(goal)).query("news", from));
}

async function unseal(courier: GitTransport, { note, ...result }: Sealed): Promise<TaskResult> {
  if (result.step) await courier.receive(result.step.to);
  return { ...(note && (await courier.receiveNote<TaskResult>(note))), ...result };
}
