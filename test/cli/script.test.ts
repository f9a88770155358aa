import fs from "node:fs";
import { expect, test } from "vitest";
import { loadScript } from "../../src/cli/script.ts";
import { folder } from "../support/folders.ts";

const saying = (word) => `(function (module) { module.exports = () => "${word}"; })`;

test("a script runs from its cached bytecode, or from its text if V8 refuses the cache", () => {
  const dir = folder({ "one.cjs": saying("old") });
  const file = `${dir}/one.cjs`;
  expect(loadScript(file)()).toBe("old");
  const [, cache, ...others] = fs.readdirSync(dir).sort();
  expect([cache, others]).toEqual([expect.stringContaining(process.version), []]);

  // V8 tells sources apart by their length alone, which shows here that no text was compiled.
  fs.writeFileSync(file, saying("new"));
  expect(loadScript(file)()).toBe("old");
  fs.writeFileSync(`${dir}/${cache}`, "from another build of Node".repeat(9));
  // A text that this process has not seen, as a newer V8 remembers what it loaded for one.
  fs.writeFileSync(file, saying("odd"));
  expect(loadScript(file)()).toBe("odd");
});
