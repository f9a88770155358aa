import type { Command } from "./command.ts";

export const workerCommands: Command[] = [];
