import * as z from "zod";

export const memorySettings = {
  instructions: z.string().max(8000).optional().describe("Added to the author's first request."),
  memory: z
    .strictObject({
      limit: z.int().min(0).max(50).default(8).describe("The most entries in a first request; 0 for none."),
      tokens: z.int().positive().default(600).describe("The most tokens that they may take."),
      successes: z.boolean().default(false).describe("Also remember runs that went right the first time."),
    })
    .prefault({}),
};
