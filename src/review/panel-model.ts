import { type Lane, panelOf } from "../config/lanes.ts";
import type { Config } from "../config/schema.ts";
import type { Model } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import { jury } from "./jury.ts";
import { savedPanel, seatsOf } from "./seats.ts";

/** The saved panel `name` as one reviewer. */
export function reviewingPanel(config: Config, name: string, modelOf: (lane: Lane) => Model): Model {
  const { seats, strategy = "majority", quorum, discount_families: discountFamilies } = savedPanel(config, name);
  if (strategy === "all" || strategy === "rank")
    throw new PawlError(
      `Panel ${name} reviews, so it must vote, and "${strategy}" does not.`,
      "Set its strategy to majority.",
    );
  const jurors = seatsOf(config, seats).map(({ seat, weight, lane }) => {
    if (panelOf(lane))
      throw new PawlError(`Seat ${seat} of panel ${name} is a panel itself.`, "Name its model instead.");
    return { name: seat, weight, model: modelOf(lane) };
  });
  return jury(`panel:${name}`, jurors, { strategy, quorum, discountFamilies });
}
