import type { Reading, ReportedTest } from "./report.ts";

export const MAVEN_REPORTS = "**/target/{surefire,failsafe}-reports/TEST-*.xml";

/** Adds what Surefire's reports cannot hold: a module that does not compile, or a test process that died. */
export function withBuildFailure(
  reported: ReportedTest[] | undefined,
  { result }: Reading,
): ReportedTest[] | undefined {
  const lines = result.output.split("\n");
  const errors = lines.filter((line) => /^\S{0,12}ERROR/.test(line));
  const isUnbuilt = errors.some((line) => /compilation (error|failure)/i.test(line));
  const hasCrashed = errors.some((line) => line.includes("forked VM terminated"));
  if (!isUnbuilt && !hasCrashed && !result.timedOut) {
    return (
      reported ??
      (result.code === 0 && /No tests to run|Tests are skipped|Tests run: 0/.test(result.output) ? [] : undefined)
    );
  }
  const running = lines.findLast((line) => / Running \S+$/.test(line))?.replace(/.* Running/, "The last to start was");
  const compiler = lines.filter((line) => /\.\w+:\[\d+|^ +(symbol|location|required|found):/.test(line));
  const message = isUnbuilt ? [...new Set(compiler.length > 0 ? compiler : errors)].join("\n") : running;
  const status = isUnbuilt ? "fail" : "running";
  return [...(reported ?? []), { name: "mvn test", file: "", unloaded: true, status, message }];
}
