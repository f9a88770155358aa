import * as z from "zod";

export const goalSettings = {
  jobs: z
    .int()
    .positive()
    .max(64)
    .optional()
    .describe("A goal's tasks at once. The author's slots, up to 4, when unset."),
  on_end: z.string().min(1).optional().describe("A shell command that is called when a run ends."),
};
