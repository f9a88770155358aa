import type { Lane } from "../../config/lanes.ts";
import type { ModelIdentity } from "../../core/chat.ts";
import { explain, PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import { identify, independence } from "../../models/identity.ts";
import { quoteAnswers } from "../../review/debate.ts";
import { laneOf, type Seat } from "../../review/seats.ts";
import type { RunContext } from "../../run/record.ts";
import type { SeatReport } from "./conclusion.ts";

export interface Synthesis {
  text: string;
  judge: string;
  /** Whether the judge's own answer was among those that it weighed. */
  judgeTookPart: boolean;
}

const isAmong = (judge: ModelIdentity, seats: ModelIdentity[]): boolean => independence(seats, [judge]) === "self";

export async function chooseJudge(
  run: RunContext,
  seats: Seat[],
  request: { judge?: string; independentJudge: boolean },
): Promise<Lane | undefined> {
  if (!request.judge) return undefined;
  const judge = laneOf(run.config, request.judge);
  const identityOf = (lane: Lane): Promise<ModelIdentity> =>
    run
      .model(lane)
      .facts(run.signal)
      .then(
        ({ identity }) => identity,
        () => identify(lane.model),
      );
  if (
    request.independentJudge &&
    isAmong(await identityOf(judge), await Promise.all(seats.map(({ lane }) => identityOf(lane))))
  ) {
    throw new PawlError(
      `The judge ${request.judge} also has a seat.`,
      "Name another judge, or drop --independent-judge.",
    );
  }
  return judge;
}

/** Undefined if the judge fails: the answers stand without it. */
export async function synthesise(
  run: RunContext,
  judge: Lane,
  question: string,
  seats: SeatReport[],
): Promise<Synthesis | undefined> {
  const answered = seats.filter((seat) => seat.answer !== undefined);
  const answers = quoteAnswers(
    answered.map(({ answer = "" }, index) => [prompt("panel#seat", { number: index + 1 }), answer]),
  );
  const content = prompt("panel#synthesis", { question, answers });
  try {
    const { text, model } = await run.model(judge).chat({ messages: [{ role: "user", content }], signal: run.signal });
    return {
      text,
      judge: model.name,
      judgeTookPart: isAmong(
        model,
        answered.map((seat) => identify(seat.model)),
      ),
    };
  } catch (error) {
    run.emit({ type: "warning", text: `There is no synthesis: ${explain(error)}` });
    return undefined;
  }
}
