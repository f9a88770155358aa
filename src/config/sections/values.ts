import * as z from "zod";

/** Of a lane, an agent, a panel, a pipeline or an extension. */
export const name = z.string().regex(/^[a-z][a-z0-9_-]*$/);
export const words = z.array(z.string().min(1));
export const count = z.int().positive();
