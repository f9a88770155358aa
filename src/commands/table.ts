import { calibrateCommand } from "./calibrate.ts";
import type { Command } from "./command.ts";
import { reviewCommand } from "./review.ts";
import { runCommand } from "./run.ts";
import { applyCommand, cleanCommand, showCommand, verifyCommand } from "./runs.ts";
import { doctorCommand, initCommand } from "./setup.ts";

/** Every command, under its heading in the help. */
export const COMMANDS: Record<string, Command[]> = {
  Work: [runCommand, reviewCommand],
  Runs: [showCommand, applyCommand, cleanCommand],
  Evidence: [verifyCommand, calibrateCommand],
  "Set-up": [initCommand, doctorCommand],
};
