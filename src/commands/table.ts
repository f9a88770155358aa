import { askCommands } from "./ask.ts";
import { backgroundCommands } from "./background.ts";
import { calibrateCommand } from "./calibrate.ts";
import type { Command } from "./command.ts";
import { goalCommands } from "./goal.ts";
import { listCommands } from "./list.ts";
import { memoryCommands } from "./memory.ts";
import { panelCommands } from "./panel.ts";
import { reviewCommand } from "./review.ts";
import { runCommand } from "./run.ts";
import { applyCommand, cleanCommand, showCommand, verifyCommand } from "./runs.ts";
import { doctorCommand, initCommand, schemaCommand } from "./setup.ts";
import { specCommands } from "./spec.ts";
import { statsCommands } from "./stats.ts";
import { tuneCommands } from "./tune.ts";
import { workerCommands } from "./worker.ts";

/** Every command, under its heading in the help. */
export const COMMANDS: Record<string, Command[]> = {
  Work: [runCommand, reviewCommand, ...goalCommands, ...askCommands, ...panelCommands, ...specCommands],
  Runs: [showCommand, applyCommand, cleanCommand, ...backgroundCommands],
  Evidence: [verifyCommand, calibrateCommand, ...statsCommands, ...tuneCommands],
  "Set-up": [initCommand, doctorCommand, ...listCommands, ...memoryCommands, ...workerCommands, schemaCommand],
};
