import type { Command } from "./command.ts";

export const tuneCommands: Command[] = [];
