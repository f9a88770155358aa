// The goal's side of Temporal: starts the workflow, and copies the workers' results into the goal's log and store.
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
import { jobsFor, type Workload } from "../task.ts";
import { type Cluster, notInstalled, sharedSettings, unreachable, type WorkerJob } from "./cluster.ts";
import { GitTransport, remoteUrl } from "./git-transport.ts";
import type { TaskUpdate, WorkflowInput } from "./workflow.ts";

interface Session {
  connection: Connection;
  client: Client;
  transportFor(goal: string, base: string): GitTransport;
}

const POLL_MS = 1000;
const QUERY_MS = 15_000;

const workflowId = (goal: string): string => `pawl-${goal}`;

/** `runGoal`, with its tasks done by `pawl worker`. */
export async function runGoalOnWorkers(
  project: Project,
  caller: Caller & Origin,
  request: GoalRequest,
  cluster: Cluster,
): Promise<GoalReport> {
  const sdk = await import("@temporalio/client").catch(notInstalled);
  const address = await remoteUrl(project.store, cluster.remote);
  const connection = await sdk.Connection.connect({ address: cluster.temporal }).catch(() => unreachable(cluster));
  const session: Session = {
    connection,
    client: new sdk.Client({ connection, namespace: cluster.namespace }),
    transportFor: (goal, base) => new GitTransport(project.store, address, { goal, base }),
  };
  try {
    const earlier = [...(request.earlier ?? []), ...(await recoverWorkflow(session, caller))];
    const dispatch = (run: RunContext, workload: Workload): Promise<void> =>
      runWorkflow(session, cluster, run, workload);
    return await runGoal(project, caller, { ...request, earlier, dispatch });
  } finally {
    await connection.close();
  }
}

async function runWorkflow(session: Session, { queue }: Cluster, run: RunContext, workload: Workload): Promise<void> {
  const { tasks, tree, done, settle } = workload;
  // Only this machine can check an approval. The planner has read the design, and the whole is judged against it.
  const options = { ...workload.options, job: { ...workload.options.job, spec: undefined }, earlierRuns: {} };
  const key = { goal: run.id, base: tree };
  const transport = session.transportFor(key.goal, key.base);
  const { budgets } = run.config;
  const settings = sharedSettings(run.config);
  const subdir = testFolder(run);
  const spent = run.budget.spending;
  try {
    await transport.send(tree);
    const input: WorkflowInput = {
      ...{ key, tree, jobs: jobsFor(run.config) },
      job: await transport.sendJson({ tasks, options, settings, subdir, done } satisfies WorkerJob),
      tasks: tasks.map(({ id, needs, after }) => ({ id, needs, after })),
      done: done.map(({ id, status, step }) => ({ id, status, step })),
      budget: {
        turns: budgets.turns - spent.requests,
        tokens: budgets.tokens - spent.inputTokens - spent.outputTokens,
        cost: budgets.cost - spent.cost,
      },
    };
    const workflow = await session.client.workflow
      .start("goal", {
        workflowId: workflowId(run.id),
        taskQueue: queue,
        args: [input],
        workflowExecutionTimeout: Math.max(1000, run.budget.deadline - Date.now()),
      })
      .catch((error: Error) => {
        throw new PawlError(
          `Temporal did not take the goal: ${explain(error.cause ?? error)}`,
          "Check the server and --namespace.",
        );
      });
    run.emit({ type: "ready" });
    run.emit({ type: "note", text: `Workflow ${workflowId(run.id)} waits for workers on queue ${queue}.` });
    const finished = session.connection.withAbortSignal(run.signal, () => workflow.result() as Promise<TaskUpdate[]>);
    try {
      for (let seen = 0, all: TaskUpdate[] | undefined; !all; ) {
        all = await Promise.race([finished, sleep(POLL_MS, undefined)]);
        // Only a worker can answer, and there may be none for a while.
        for (const item of all?.slice(seen) ??
          (await queryUpdates(session, run.id, seen, run.signal).catch(() => []))) {
          if (item.usage) run.budget.charge(item.usage, item.usage.requests);
          else if (item.status === "running") run.emit({ type: "task", ...item });
          else settle(await fetchResult(transport, item));
          seen += 1;
        }
      }
    } catch (error) {
      await workflow.terminate("The goal has ended.").catch(() => {});
      run.signal.throwIfAborted();
      throw error;
    }
  } finally {
    await transport.clear().catch((error) => {
      run.emit({ type: "warning", text: `refs/pawl/${run.id} is still on the remote: ${explain(error)}` });
    });
  }
}

/** A workflow outlives the goal's process. This ends it, and fetches the tasks that it merged. */
async function recoverWorkflow(session: Session, { continues, signal, emit }: Caller & Origin): Promise<TaskState[]> {
  const dead = continues ? summarise(continues) : undefined;
  if (dead?.status !== "died" || !dead.start) return [];
  const workflow = session.client.workflow.getHandle(workflowId(dead.id));
  try {
    const updates = await queryUpdates(session, dead.id, 0, signal).finally(() =>
      workflow.terminate("Another run continues the goal.").catch(() => {}),
    );
    const merged = updates.filter(({ step }) => step);
    const transport = session.transportFor(dead.id, merged[0]?.step?.from ?? dead.start);
    const results: TaskResult[] = [];
    for (const item of merged) results.push(await fetchResult(transport, item));
    await transport.clear();
    return results;
  } catch (error) {
    emit({ type: "warning", text: `The results of workflow ${workflowId(dead.id)} are lost: ${explain(error)}` });
    return [];
  }
}

function queryUpdates(
  { connection, client }: Session,
  goal: string,
  from: number,
  signal: AbortSignal,
): Promise<TaskUpdate[]> {
  const timeout = AbortSignal.any([signal, AbortSignal.timeout(QUERY_MS)]);
  return connection.withAbortSignal(timeout, () => client.workflow.getHandle(workflowId(goal)).query("updates", from));
}

async function fetchResult(transport: GitTransport, { note, ...result }: TaskUpdate): Promise<TaskResult> {
  if (result.step) await transport.receive(result.step.to);
  return { ...(note && (await transport.receiveJson<TaskResult>(note))), ...result };
}
