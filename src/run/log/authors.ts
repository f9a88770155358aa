import type { ModelIdentity } from "../../core/chat.ts";
import { runDir } from "./catalog.ts";
import { type LogEntry, readLog } from "./log.ts";

type Reply = Extract<LogEntry, { type: "reply" }>;

const ONLOOKERS = ["plan", "reviewer", "fast", "verify", "embed"];

/** The models that wrote a run's change, with those of the runs that it continues. */
export function authorsOf(id: string): ModelIdentity[] {
  const log = readLog(runDir(id));
  const earlier = log[0]?.type === "started" && log[0].continues ? authorsOf(log[0].continues) : [];
  return distinct([...earlier, ...authorsIn(log).map(({ model }) => model)]);
}

/** The replies of authors. A role may write on any lane, so the first to answer in a round counts whatever its name. */
export function authorsIn(log: LogEntry[]): Reply[] {
  let opensRound = false;
  return log.filter((entry): entry is Reply => {
    if (entry.type === "phase") opensRound = entry.phase === "code";
    if (entry.type !== "reply") return false;
    const isAuthor = opensRound || !ONLOOKERS.includes(entry.lane);
    opensRound = false;
    return isAuthor;
  });
}

export function distinct(models: ModelIdentity[]): ModelIdentity[] {
  return [...new Map(models.map((model) => [`${model.name} ${model.digest}`, model])).values()];
}
