// The seats of a panel as lanes, and a saved panel as one reviewer.
import { isAgentName } from "../../acp/catalog.ts";
import { BUILT_IN_LANES, type Lane, panelOf, resolveLane } from "../../config/lanes.ts";
import { type Config, MAX_SEATS, type SavedPanel, type SeatSettings, seatSchema } from "../../config/schema.ts";
import type { Model } from "../../core/chat.ts";
import { PawlError } from "../../core/errors.ts";
import { listed } from "../../core/text.ts";
import { cooldownEnd } from "../../models/fallback.ts";
import { jury } from "../../review/jury.ts";

/** `seat` is unique on its panel. */
export interface Seat extends SeatSettings {
  lane: Lane;
}

/** A seat as typed: `gemma-3,weight=2,stance=Doubt it`. */
export function parseSeat(text: string): SeatSettings {
  const [seat = "", ...pairs] = text.split(/,\s*(?=[a-z]+=)/i);
  const fields = pairs.map((pair) => {
    const [key, value] = [pair.slice(0, pair.indexOf("=")).toLowerCase(), pair.slice(pair.indexOf("=") + 1).trim()];
    return [key, key === "weight" ? Number(value) : value];
  });
  const { data } = seatSchema.safeParse({ ...Object.fromEntries(fields), seat: seat.trim() });
  if (!data) throw new PawlError(`"${text}" is not a seat.`, "Write name[,role=…][,weight=<number>][,stance=…].");
  return data;
}

export function savedPanel({ panels }: Config, name: string): SavedPanel {
  if (Object.hasOwn(panels, name)) return panels[name] as SavedPanel;
  throw new PawlError(
    `There is no panel named "${name}".`,
    `Add [panels.${name}] to your config. It has: ${listed(Object.keys(panels)) || "none"}.`,
  );
}

export function resolveSeats(config: Config, given: SavedPanel["seats"]): Seat[] {
  if (given.length > MAX_SEATS) throw new PawlError(`A panel has at most ${MAX_SEATS} seats.`, "Name fewer.");
  const seats = given.map((seat) => (typeof seat === "string" ? parseSeat(seat) : seat));
  return seats.map((settings, index) => {
    const duplicates = seats.slice(0, index).filter(({ seat }) => seat === settings.seat).length;
    return {
      ...settings,
      seat: duplicates > 0 ? `${settings.seat}#${duplicates + 1}` : settings.seat,
      lane: { ...resolveSeatLane(config, settings.seat), failFast: true },
    };
  });
}

/** A lane of that name; else an agent; else a model on the author's server. */
export function resolveSeatLane(config: Config, name: string): Lane {
  const { lanes } = config;
  if (BUILT_IN_LANES.includes(name) || Object.hasOwn(lanes, name)) return resolveLane(lanes, name);
  const model = isAgentName(name, config) ? name.replace(/^(agent:)?/, "agent:") : name;
  return resolveLane({ ...lanes, [name]: { model } }, name);
}

/** One seat for each model among the lanes that is not cooling down and whose server answers. */
export async function healthyLanes(
  config: Config,
  modelFor: (lane: Lane) => Model,
  signal: AbortSignal,
): Promise<string[]> {
  const names = new Set(["author", ...Object.keys(config.lanes).filter((name) => name !== "embed")]);
  const lanes = [...names].map((name) => ({ ...resolveLane(config.lanes, name), failFast: true }));
  const distinct = lanes.filter(
    (lane) => lane === lanes.find(({ model, base_url }) => model === lane.model && base_url === lane.base_url),
  );
  const candidates = distinct.filter((lane) => cooldownEnd(lane) < Date.now() && !panelOf(lane));
  const facts = await Promise.allSettled(candidates.map((lane) => modelFor(lane).facts(signal)));
  return candidates.filter((_, index) => facts[index]?.status === "fulfilled").map((lane) => lane.name);
}

/** The saved panel `name` as one reviewer. */
export function reviewingPanel(config: Config, name: string, modelFor: (lane: Lane) => Model): Model {
  const { seats, strategy = "majority", quorum, discount_families: discountFamilies } = savedPanel(config, name);
  if (strategy === "all" || strategy === "rank")
    throw new PawlError(
      `Panel ${name} reviews, so it must vote, and "${strategy}" does not.`,
      "Set its strategy to majority.",
    );
  const jurors = resolveSeats(config, seats).map(({ seat, weight, lane }) => {
    if (panelOf(lane))
      throw new PawlError(`Seat ${seat} of panel ${name} is a panel itself.`, "Name its model instead.");
    return { name: seat, weight, model: modelFor(lane) };
  });
  return jury(`panel:${name}`, jurors, { strategy, quorum, discountFamilies });
}
