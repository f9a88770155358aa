// Runs calls on the old and the new code, varies them, and reports each pair of outcomes.
import type { ComparedCall, Finding, ProbeRequest } from "../protocol.ts";
import { argumentsOf, type Call, dependencies, isPlainObject, type Step } from "./calls.ts";
import { clock, effects } from "./guard.ts";
import { replay } from "./replay.ts";
import { callText, stepName } from "./shape.ts";
import { varyArguments } from "./variations.ts";
import type { Version } from "./version.ts";

/** For each function, this many calls that differ are varied, and as many that do not. */
const SEEDS_VARIED = 5;
const VARIATIONS_PER_SEED = 150;
const MAX_VARIATIONS = 2500;
/** A function that runs out of time this often is left alone. */
const MAX_TIMEOUTS = 2;

export interface Seed extends Call, Pick<ComparedCall, "origin" | "edge"> {}

interface Compared {
  call: Seed;
  finding: ComparedCall;
  differs: boolean;
}

const { stringify } = JSON;

export class Comparison {
  readonly #seen = new Set<string>();
  readonly #timeouts = new Map<string, number>();
  #count = 0;

  constructor(
    private readonly versions: [before: Version, after: Version],
    private readonly request: ProbeRequest,
    private readonly report: (finding: Finding) => void,
  ) {}

  async run(seeds: Iterable<Seed>, guesses: (compared: Call[]) => Seed[]): Promise<void> {
    const started = clock();
    const hasUsed = (share: number): boolean => clock() - started > share * this.request.milliseconds;
    const compared: Compared[] = [];
    const compareAll = async (calls: Iterable<Seed>, share: number): Promise<void> => {
      for (const call of calls) {
        if (hasUsed(share)) break;
        const result = await this.#compare(call, this.#count++);
        if (result) compared.push(result);
      }
    };
    await compareAll(seeds, 0.5);
    await compareAll(guesses(compared.map(({ call }) => call)), 0.65);

    // The seeds take turns, so that each is varied a little before any is varied a lot.
    const queues = worthVarying(compared).map((seed) => ({ seed, calls: this.#variations(seed.call) }));
    for (const { seed } of queues.filter(({ seed }) => seed.call.origin === "test" && seed.call.steps.length === 1)) {
      const others = queues.flatMap((other) => (other.seed.finding.name === seed.finding.name ? other.calls : []));
      if (!hasUsed(0.75))
        await this.#findLeak(seed, others.filter(({ edge, steps }) => !edge && steps.length === 1).slice(0, 4));
    }
    const turns = Array.from({ length: VARIATIONS_PER_SEED }, (_, turn) =>
      queues.flatMap(({ seed, calls }) =>
        calls.slice(turn, turn + 1).map((call) => ({ call, seed: seed.finding.seed })),
      ),
    );
    const smallest = new Map<string, Compared>();
    for (const { call, seed } of turns.flat().slice(0, MAX_VARIATIONS)) {
      if (hasUsed(1)) break;
      const result = await this.#compare(call, seed);
      const best = result && smallest.get(kindOf(result));
      if (result?.differs && (!best || size(result.call) < size(best.call))) smallest.set(kindOf(result), result);
    }
    for (const result of smallest.values()) if (!hasUsed(1.2)) await this.#shrink(result);
  }

  /** Whether, in the new code only, one of `others` changes what the seed gives next. */
  async #findLeak({ call, finding }: Compared, others: Call[]): Promise<void> {
    const first = await replay(call, this.versions);
    for (const other of others) {
      await replay(other, this.versions);
      const [before, after] = await replay(call, this.versions);
      if (typeof before !== "object" || typeof after !== "object" || stringify(before) !== stringify(first[0])) return;
      if (stringify(after) === stringify(first[1])) continue;
      // Still earlier calls have left their mark too.
      const text = ["…; ", ...callText(other), "; ", ...finding.call];
      return this.report({ ...finding, call: text, origin: "variation", before, after, leaks: true });
    }
  }

  /** Looks for smaller arguments that show the same kind of difference. */
  async #shrink(start: Compared, rounds = 4): Promise<void> {
    const smaller = this.#variations(start.call).filter(
      (call) => call.edge === start.call.edge && size(call) < size(start.call),
    );
    for (const call of smaller.sort((a, b) => size(a) - size(b)).slice(0, 20)) {
      const result = await this.#compare(call, start.finding.seed);
      if (result?.differs && kindOf(result) === kindOf(start))
        return rounds > 1 ? this.#shrink(result, rounds - 1) : undefined;
    }
  }

  #variations(call: Seed): Seed[] {
    const all = call.steps.slice(-4).flatMap((step) =>
      varyArguments(argumentsOf(step, call), this.request.constants)
        .filter(([, edge]) => !(edge && call.edge))
        .map(
          ([args, edge]): Seed => ({
            steps: call.steps,
            varied: new Map(call.varied).set(step, args),
            origin: "variation",
            edge: call.edge ?? edge,
          }),
        ),
    );
    // A fixed shuffle, so that a cut in the list falls evenly on all the arguments.
    const rank = (index: number): number => Math.imul(index, 0x9e3779b1) >>> 0;
    return [...all.keys()].sort((a, b) => rank(a) - rank(b)).map((index) => all[index] as Seed);
  }

  async #compare(whole: Seed, seed: number): Promise<Compared | undefined> {
    const name = stepName(whole.steps.at(-1) as Step);
    const group = `${name} ${whole.edge}`;
    if ((this.#timeouts.get(group) ?? 0) >= MAX_TIMEOUTS || !this.#isNew(whole)) return undefined;
    const outcomes = await replay(whole, this.versions);
    const [before, after] = outcomes;
    const reached = [...effects.reached].sort();
    const reason = (["io", "unsteady", "slow"] as const).find((reason) => reason === before || reason === after);
    if (reason === "slow") this.#timeouts.set(group, (this.#timeouts.get(group) ?? 0) + 1);
    if (reason) return void this.report({ type: "skipped", reason, reached });
    if (typeof after !== "object" || before === "broken") return undefined;
    const differs = stringify(before) !== stringify(after);
    if (!differs && reached.length === 0) return undefined;
    if (differs && stringify(await replay(whole, this.versions)) !== stringify(outcomes)) {
      return void this.report({ type: "skipped", reason: "unsteady", reached });
    }
    const call = whole.origin === "variation" ? whole : await this.#withoutNeedlessSteps(whole, stringify(outcomes));
    const finding: ComparedCall = {
      ...{ type: "call", name, call: callText(call), origin: call.origin, seed, edge: call.edge, reached, after },
      inputs: call.steps.flatMap((step) => argumentsOf(step, call).flatMap((arg) => leaves(arg))).slice(0, 200),
      before: typeof before === "string" ? undefined : before,
    };
    this.report(finding);
    return { call, finding, differs };
  }

  #isNew(call: Seed): boolean {
    const text = stringify([
      call.edge,
      call.steps.map(({ target }) => typeof target.origin === "string" && target.origin),
      callText(call),
    ]);
    // Two long callbacks are written alike.
    return text.includes("…") || (!this.#seen.has(text) && Boolean(this.#seen.add(text)));
  }

  /** Drops the earlier calls that make no difference to the outcomes: all at once if it can, or else one by one. */
  async #withoutNeedlessSteps(call: Seed, outcomes: string): Promise<Seed> {
    const without = (steps: Step[], dropped: Step[]): Step[] => {
      const kept = new Set(steps.filter((step) => !dropped.includes(step)));
      for (const step of kept) for (const origin of dependencies(step)) kept.add(origin);
      return steps.filter((step) => kept.has(step));
    };
    let { steps } = call;
    const earlier = steps.slice(0, -1);
    for (const dropped of [earlier, ...earlier.toReversed().map((step) => [step])]) {
      const fewer = without(steps, dropped);
      if (fewer.length < steps.length && stringify(await replay({ ...call, steps: fewer }, this.versions)) === outcomes)
        steps = fewer;
    }
    return { ...call, steps };
  }
}

/** The smallest few calls of each function. Guesses are varied only where there is nothing better. */
function worthVarying(compared: Compared[]): Compared[] {
  const counts = new Map<string, number>();
  const isGuess = ({ call }: Compared): number => Number(call.origin === "guess");
  return compared
    .toSorted((a, b) => isGuess(a) - isGuess(b) || Number(b.differs) - Number(a.differs) || size(a.call) - size(b.call))
    .filter((one) => {
      const key = `${one.finding.name} ${one.differs} ${one.finding.reached} ${Boolean(one.finding.after.threw)}`;
      counts.set(key, (counts.get(key) ?? 0) + 1);
      return (counts.get(key) ?? 0) <= (isGuess(one) ? 2 : SEEDS_VARIED);
    });
}

function kindOf({ finding: { name, edge, before, after } }: Compared): string {
  return [name, edge, before?.threw, after.threw, Boolean(after.mutated)].join();
}

const sizes = new WeakMap<Call, number>();

function size(call: Call): number {
  if (!sizes.has(call)) sizes.set(call, stringify(callText(call)).length);
  return sizes.get(call) ?? 0;
}

function leaves(value: unknown, depth = 0): ComparedCall["inputs"] {
  if (typeof value === "string") return [value.slice(0, 500)];
  if (typeof value === "number" && Number.isFinite(value)) return [value];
  if (value === null || value === undefined) return [null];
  if (depth > 4 || !(Array.isArray(value) || isPlainObject(value))) return [];
  const items = Object.values(Object.getOwnPropertyDescriptors(value)).filter(({ enumerable }) => enumerable);
  return items.length === 0 ? [null] : items.flatMap((item) => leaves(item.value, depth + 1));
}
