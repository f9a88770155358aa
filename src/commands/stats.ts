import type { Command } from "./command.ts";

export const statsCommands: Command[] = [];
