import type { RunnerAdapter } from "./adapter.ts";
import { eachReport, readChunks } from "./reports.ts";

/** Not `build`, where the user's own may be, with another configuration. */
const BUILD = "build-tests";
/** CTest's report calls these tests skipped, though it fails them. */
const NOT_RUN = /^(Unable to find executable|Required Files Missing|Fixture dependency failed)/;

export const ctest: RunnerAdapter = {
  name: "ctest",
  command: /(^|[ /])ctest( |$)/,
  manifests: ["CMakeLists.txt"],
  detect(project, folder) {
    const enablesTests = /^\s*(enable_testing\s*\(|include\s*\(\s*CTest\b)/im.test(
      project.read(folder, "CMakeLists.txt"),
    );
    if (!enablesTests || !project.findOnPath("ctest")) return undefined;
    return `cmake -B ${BUILD} && cmake --build ${BUILD} --parallel 4 && ctest --test-dir ${BUILD}`;
  },
  wrappers: { ctest: '. "$probes/ctest.sh"' },
  parse: eachReport(async (report) => {
    const tests = await (await import("./junit.ts")).parseJUnit(readChunks(report));
    return tests?.map(({ name, status, message = "" }) => ({
      name,
      message,
      status: status === "skip" && NOT_RUN.test(message) ? "fail" : status,
    }));
  }),
  notInstalled: /^\s*Could NOT find \w+|Could not find a package configuration file provided by/,
  settingsFiles: /(^|\/)CTest(Config|Custom)\.cmake(\.in)?$/,
  settingsSections: {
    "CMakeLists.txt": [/^[ \t]*((?:add_test|set_tests_properties)\s*\(\s*(?:NAME\s+)?[^\s)]+)[^)]*\)/gim],
  },
};
