import type { Command } from "./command.ts";

export const specCommands: Command[] = [];
