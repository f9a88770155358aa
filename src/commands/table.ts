import type { Command } from "./command.ts";
import { runCommand } from "./run.ts";
import { applyCommand, cleanCommand, showCommand, verifyCommand } from "./runs.ts";
import { doctorCommand, initCommand } from "./setup.ts";

/** Every command, under its heading in the help. */
export const COMMANDS: Record<string, Command[]> = {
  Work: [runCommand],
  Runs: [showCommand, applyCommand, cleanCommand],
  Evidence: [verifyCommand],
  "Set-up": [initCommand, doctorCommand],
};
