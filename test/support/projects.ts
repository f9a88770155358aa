import { edit } from "./model.ts";

export const TASK = "Make the failing test pass.";

export const BUG = "return minutes * 6;";
export const FIX = "return minutes * 60;";

const time = `export function seconds(minutes) {
  ${BUG}
}

export function pad(number) {
  return String(number).padStart(2, "0");
}
`;

/** A node:test file. `cases` maps each test's name to its body. */
export const nodeTests = (imports, cases) =>
  [
    'import assert from "node:assert/strict";\nimport { test } from "node:test";',
    imports,
    ...Object.entries(cases).map(([name, body]) => `\ntest("${name}", () => {\n  ${body}\n});`),
    "",
  ].join("\n");

/** One failing test and one passing, and nothing set up for Pawl. */
export const bareClock = {
  "package.json": '{ "name": "clock", "type": "module", "scripts": { "test": "node --test" } }\n',
  "src/time.js": time,
  "test/time.test.js": nodeTests('import { pad, seconds } from "../src/time.js";', {
    "seconds converts minutes": "assert.equal(seconds(7), 420);",
    "pad fills two places": 'assert.equal(pad(5), "05");',
  }),
};

/** Starting npm would cost more than all the rest of a run. */
export const WITHOUT_NPM = { "pawl.toml": 'test = "node --test"\n' };
export const clock = { ...bareClock, ...WITHOUT_NPM };

export const fixClock = edit("src/time.js", BUG, FIX);
export const fixedTime = time.replace(BUG, FIX);
export const greenClock = { ...clock, "src/time.js": fixedTime };
