import type { Role } from "../../config/roles/role.ts";
import type { Budgets } from "../../config/schema.ts";
import { Budget } from "../log/budget.ts";
import { metered } from "../log/meter.ts";
import type { RunContext } from "../record.ts";

type Spender = Pick<RunContext, "config" | "model" | "signal">;

/** Does `work` under the role's budgets as well as the run's. */
export async function withAllowance<Given extends Spender, Result>(
  run: Given,
  { name, budgets: own = {} }: Role,
  work: (run: Given) => Promise<Result>,
): Promise<Result> {
  if (Object.keys(own).length === 0) return work(run);
  const budgets = { ...run.config.budgets };
  for (const [key, most] of Object.entries(own) as [keyof Budgets, number][])
    budgets[key] = Math.min(most, budgets[key]);
  const budget = new Budget(budgets, run.signal);
  // The run's own meter, beneath this one, logs each request.
  const model: Spender["model"] = (lane) => metered(run.model(lane), name, budget, () => {});
  try {
    return await work({ ...run, config: { ...run.config, budgets }, model, signal: budget.signal });
  } finally {
    budget.close();
  }
}
