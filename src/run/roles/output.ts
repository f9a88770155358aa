import * as z from "zod";
import type { Role } from "../../config/roles/role.ts";
import { explain, PawlError } from "../../core/errors.ts";

/** What checks the role's answers, if it has an `output`. */
export function outputSchema({ output, sources }: Role): z.ZodType | undefined {
  try {
    return output && z.fromJSONSchema(output as Parameters<typeof z.fromJSONSchema>[0]);
  } catch (error) {
    throw new PawlError(
      `In ${sources.output}: output is no usable JSON Schema: ${explain(error)}.`,
      "Correct it, or leave `output` out.",
    );
  }
}
