import * as z from "zod";

export const STRATEGIES = ["all", "unanimous", "majority", "weighted", "plurality", "counterweights", "rank"] as const;

/** Rank sends every answer to every seat, so its cost grows with the square of this. */
export const MOST_SEATS = 24;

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
    .max(MOST_SEATS),
  strategy: z.enum(STRATEGIES).optional(),
  quorum: z.int().positive().optional(),
  discount_families: z.boolean().optional(),
});

export const panelSettings = {
  panels: z.record(z.string().regex(/^[a-z][a-z0-9_-]*$/), savedPanelSchema).default({}),
  trusted_folders: z.array(z.string().min(1)).default([]).describe("Where callers of `pawl serve` may write."),
};

export type Strategy = (typeof STRATEGIES)[number];
export type SeatSettings = z.output<typeof seatSchema>;
export type SavedPanel = z.output<typeof savedPanelSchema>;
