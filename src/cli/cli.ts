import { CommanderError } from "commander";
import { errorCode, explain, Halt, PawlError } from "../core/errors.ts";
import { printable } from "../core/text.ts";
import { DETACHED } from "../run/log/invocation.ts";
import type { Caller } from "../run/project.ts";
import { buildProgram, type Invoke } from "./program.ts";
import { ProgressDisplay, Screen } from "./screen.ts";

const EXIT = { error: 2, stopped: 130 };

/** Advice to add to a system error's own message. */
const SYSTEM_FIXES: [RegExp, string][] = [
  [/^(EACCES|EPERM|EROFS)$/, "Check who may read and write it."],
  [/^(ENOSPC|EDQUOT)$/, "Free some space; `pawl clean` removes old runs."],
  [/^(ENOENT|ENOTDIR|EISDIR|EEXIST|ELOOP)$/, "Check that path."],
  [/^(EMFILE|ENFILE)$/, "Raise the limit with `ulimit -n`."],
];

/** Runs one command line, and returns its exit code. */
export async function main(args: string[]): Promise<number> {
  if (args[0] === DETACHED && process.send) {
    await (await import("./detached.ts")).runDetached(interruptSignal());
    return 0;
  }
  const [out, err] = [new Screen(process.stdout), new Screen(process.stderr)];
  const progress = new ProgressDisplay(err);
  const signal = interruptSignal();
  signal.addEventListener("abort", () => progress.stopping());
  const terminal = { out, err, progress, signal };
  process.on("uncaughtException", (error) => process.exit(fail(args, error, terminal)));
  return execute(args, terminal);
}

export interface Terminal {
  out: Screen;
  err: Screen;
  progress: ProgressDisplay;
  signal: AbortSignal;
  /** Defaults to the process's folder and standard input. */
  place?: Pick<Caller, "cwd" | "stdin">;
}

/** Runs a command line without touching process-wide state, so that tests can call it. */
export async function execute(args: string[], terminal: Terminal): Promise<number> {
  const { out, progress, signal, place } = terminal;
  let code = 0;
  const invoke: Invoke = async (command, input) => {
    const caller: Caller = {
      ...(place ?? processPlace()),
      signal,
      emit: (event) => progress.show(event),
      confirm: (question) => confirm(question, progress),
    };
    if (command.name === "ps" && input.watch && !wantsJson(args) && out.isLive && process.stdin.isTTY)
      return (await import("./watch.ts")).watchRuns(out, caller, input.all === true);
    const output = await command.run(input, caller);
    progress.end();
    if (wantsJson(args)) out.printData(JSON.stringify(output, null, 2));
    else out[command.isData?.(input) ? "printData" : "print"](command.render(output, out.paint, input, out.columns));
    code = command.exitCode?.(output) ?? 0;
  };
  const program = buildProgram(invoke, (help) => out.print(help.replace(/\n$/, "")));
  try {
    await program.parseAsync(withHelp(args), { from: "user" });
    return code;
  } catch (error) {
    return error instanceof CommanderError && error.exitCode === 0 ? 0 : fail(args, error, terminal);
  }
}

/** Treats `pawl` and `pawl help run` as `--help`. */
function withHelp(args: string[]): string[] {
  return args.length === 0 || args[0] === "help" ? [...args.slice(1), "--help"] : args;
}

function wantsJson(args: string[]): boolean {
  return (args.includes("--") ? args.slice(0, args.indexOf("--")) : args).includes("--json");
}

function processPlace(): Pick<Caller, "cwd" | "stdin"> {
  try {
    return { cwd: process.cwd(), stdin: process.stdin };
  } catch {
    throw new PawlError("The folder that you are in is gone.", "Change to your project's folder.");
  }
}

/** Prints an error, and returns its exit code. */
function fail(args: string[], error: unknown, { out, err, progress, signal }: Terminal): number {
  const status = signal.aborted ? "stopped" : "error";
  const reason = describeError(signal.aborted ? signal.reason : error);
  progress.end();
  if (wantsJson(args)) out.stream.write(out.asData(`${JSON.stringify({ status, reason }, null, 2)}\n`));
  else err.print(`${err.paint(signal.aborted ? "warn" : "bad", status)}  ${reason}`);
  return EXIT[status];
}

function describeError(error: unknown): string {
  if (error instanceof PawlError || error instanceof Halt) return explain(error);
  const fix = SYSTEM_FIXES.find(([codes]) => codes.test(errorCode(error) ?? ""))?.[1];
  return `${explain(error).replace(/\.$/, "")}. ${fix ?? "Pawl did not expect that; check your set-up with `pawl doctor`."}`;
}

/** The first signal lets the run save its attempt; a second exits at once. */
function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      if (controller.signal.aborted && name !== "SIGHUP") process.exit(EXIT.stopped);
      controller.abort(new Halt("interrupt", "Interrupted."));
    });
  }
  return controller.signal;
}

async function confirm(question: string, progress: ProgressDisplay): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  progress.pause();
  const prompts = await import("@clack/prompts");
  const options = { message: printable(question), initialValue: false, output: process.stderr };
  return (await prompts.confirm(options)) === true;
}
