// Loaded through NODE_OPTIONS into every Node process of a test command.
const { realpathSync, existsSync, readFileSync } = require("node:fs");

const PROBES = [
  [/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/, "./jest.cjs"],
  [/\/vitest\/(vitest\.mjs|dist\/cli\.js)$/, "./vitest.cjs"],
  [/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/, "./mocha.cjs"],
  [/^/, "./node-test.cjs"],
];

/** These run none of the project's code, and counting would slow them. */
const TOOLS = /\/(npm|npx|pnpm|yarn|tsc|eslint|vitest)(-cli)?(\.[cm]?js)?$/;

const request = `${__dirname}/cover-javascript`;
if (existsSync(request) && !TOOLS.test(process.argv[1] ?? "") && process.features.inspector)
  require("./coverage.cjs").start(JSON.parse(readFileSync(request, "utf8")));

if (process.env.PAWL_PROBES === __dirname && require("node:worker_threads").isMainThread) {
  const script = [process.argv[1], `${process.argv[1]}.js`].find((file) => file && existsSync(file));
  const program = script ? realpathSync(script) : "";
  require(PROBES.find(([pattern]) => pattern.test(program))[1]).attach(program);
}

// `vitest --typecheck` has tsc keep its state inside Vitest's own package, which is read-only here.
const state = process.argv.indexOf("--tsBuildInfoFile") + 1;
if (state > 0 && /\/node_modules\/vitest\//.test(process.argv[state]))
  process.argv[state] = `${__dirname}/${process.pid}.tsbuildinfo`;
