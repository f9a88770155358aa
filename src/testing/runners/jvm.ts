import path from "node:path";
import { upwards } from "../project.ts";
import type { FinishedRun, ReportedTest, RunnerAdapter } from "./adapter.ts";

const MAVEN_PROPERTIES = [
  "-Dmaven.test.failure.ignore=true",
  "-Dsurefire.skipAfterFailureCount=0",
  "-DtrimStackTrace=false",
  // Without the user's settings.xml, Maven would reject the artifacts that it fetched from their mirror.
  "-Daether.enhancedLocalRepository.trackingFilename=_untracked",
];
const GRADLE_TEST_BLOCK = /^(test|tasks\.(?:test|\w+.{0,30}\b[tT]est\b[^{\n]*)) *\{(?:.*\}$|[\s\S]*?^\})/gm;

export const maven: RunnerAdapter = {
  name: "maven",
  command: /(^|[ /])mvnw? (\S+ ){0,30}(test|verify|package|install)( |$)/,
  manifests: ["pom.xml"],
  detect: (project, folder) =>
    project.has(folder, "mvnw") && !project.findOnPath("mvn") ? "./mvnw -o test" : "mvn test",
  environment: () => ({ MAVEN_OPTS: MAVEN_PROPERTIES.join(" ") }),
  wrappers: { mvn: 'exec "$real" --offline --batch-mode "$@"' },
  junit: "**/target/{surefire,failsafe}-reports/TEST-*.xml",
  parse: parseMaven,
  notInstalled: /in offline mode and the artifact|JAVA_HOME environment variable is not defined/,
  settingsFiles: /(^|\/)(mvnw$|\.mvn\/|junit-platform\.properties$|META-INF\/services\/org\.(junit|testng))/,
  settingsSections: {
    "pom.xml": [
      /<plugin>(?:(?!<\/plugin>)[\s\S]){0,300}?(surefire|failsafe)[\s\S]*?<\/plugin>/g,
      /<(skipTests|test|argLine|(?:excluded)?[gG]roups|testSourceDirectory|(?:maven\.test|surefire)[\w.]*)>[^<]*<\/\1>/g,
    ],
  },
  // A project's own classes come before those of its libraries.
  ownModules: /^(.*\/)?src\/main\/\w+\/(org\/(junit|testng|hamcrest|assertj|opentest4j)|junit)(?=\/)/,
};

export const gradle: RunnerAdapter = {
  name: "gradle",
  command: /(^|[ /])gradlew? (\S+ ){0,30}\S*([tT]est|check|build)( |$)/,
  manifests: ["gradlew", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
  detect(project, folder) {
    const home = upwards(folder).find((above) => project.has(above, "gradlew"));
    const program = home === undefined ? "gradle" : `${path.relative(`/${folder}`, `/${home}`) || "."}/gradlew`;
    return `${program} --offline --continue cleanTest test`;
  },
  // A cached task would not run its tests again.
  environment: () => ({ GRADLE_OPTS: "-Dorg.gradle.daemon=false -Dorg.gradle.caching=false" }),
  junit: "**/build/test-results/**/*.xml",
  async parse({ result: { output, timedOut }, junit }) {
    // A module that does not compile writes no report, and neither does a test process that dies.
    const isBroken = /Execution failed for task '\S*:compile|finished with non-zero exit value/.test(output);
    if (!junit || !(isBroken || timedOut)) return junit;
    return [
      ...junit,
      { name: "gradle test", file: "", unloaded: true, status: timedOut ? "running" : "fail", message: output },
    ];
  },
  notInstalled: /No cached version (of \S+ )?available for offline mode|Plugin \[id: .* was not found/,
  settingsFiles: /(^|\/)(gradlew|gradle\/wrapper\/.*)$/,
  settingsSections: { "build.gradle": [GRADLE_TEST_BLOCK], "build.gradle.kts": [GRADLE_TEST_BLOCK] },
};

/** Adds what Surefire's reports leave out: a module that does not compile, or a test process that died. */
async function parseMaven({ result, junit }: FinishedRun): Promise<ReportedTest[] | undefined> {
  const lines = result.output.split("\n");
  const errors = lines.filter((line) => /^\S{0,12}ERROR/.test(line));
  const build = { name: "mvn test", file: "", unloaded: true };
  if (errors.some((line) => /compilation (error|failure)/i.test(line))) {
    const compiler = lines.filter((line) => /\.\w+:\[\d+|^ +(symbol|location|required|found):/.test(line));
    const message = [...new Set(compiler.length > 0 ? compiler : errors)].join("\n");
    return [...(junit ?? []), { ...build, status: "fail", message }];
  }
  if (result.timedOut || errors.some((line) => line.includes("forked VM terminated"))) {
    const message = lines.findLast((line) => / Running \S+$/.test(line))?.replace(/.* Running/, "Last to start:");
    return [...(junit ?? []), { ...build, status: "running", message }];
  }
  const ranNothing = result.code === 0 && /No tests to run|Tests are skipped|Tests run: 0/.test(result.output);
  return junit ?? (ranNothing ? [] : undefined);
}
