/** A fault of usage, configuration or environment. It reaches the user as its cause and its fix, with no stack. */
export class PawlError extends Error {
  constructor(
    message: string,
    readonly fix?: string,
  ) {
    super(message);
  }
}

/** A check said no before any work was done. The run has failed, through no fault of its set-up. */
export class Declined extends PawlError {}

/** The reason with which a run's signal aborts, and so what anything that obeys the signal throws. */
export class Halt extends Error {
  constructor(
    readonly kind: "budget" | "interrupt",
    message: string,
  ) {
    super(message);
  }
}

/** Any thrown value as words for a person. */
export function explain(error: unknown): string {
  if (error instanceof PawlError && error.fix) return `${error.message} ${error.fix}`;
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** The result of `work`, or undefined if it throws. */
export function orUndefined<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Refuses a stored file whose format is newer than the one that this Pawl knows. */
export function checkVersion(what: string, found: unknown, known: number): void {
  if (Number(found) > known) throw new PawlError(`${what} was written by a newer Pawl.`, "Upgrade to read it.");
}
