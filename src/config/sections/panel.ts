import * as z from "zod";
import { count, name, words } from "./values.ts";

export const STRATEGIES = ["all", "unanimous", "majority", "weighted", "plurality", "counterweights", "rank"] as const;

/** Rank sends every answer to every seat, so its cost grows with the square of this. */
export const MAX_SEATS = 24;

export const seatSchema = z.strictObject({
  seat: z.string().min(1).describe("A lane, an agent or a model."),
  role: z.string().optional(),
  weight: z.number().positive().default(1),
  stance: z.string().optional().describe("A position that this seat argues from."),
});

const savedPanelSchema = z.strictObject({
  seats: z
    .array(z.union([z.string().min(1), seatSchema]))
    .min(1)
    .max(MAX_SEATS),
  strategy: z.enum(STRATEGIES).optional(),
  quorum: count.optional(),
  discount_families: z.boolean().optional(),
});

export const panelSettings = {
  panels: z.record(name, savedPanelSchema).default({}),
  trusted_folders: words.default([]).describe("Where callers of `pawl serve` may write."),
};

export type Strategy = (typeof STRATEGIES)[number];
export type SeatSettings = z.output<typeof seatSchema>;
export type SavedPanel = z.output<typeof savedPanelSchema>;
