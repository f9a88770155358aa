// Loaded through NODE_OPTIONS into every Node process of a test command. It acts only in a test runner.
const { realpathSync, existsSync } = require("node:fs");

const PROBES = [
  [/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/, "./jest.cjs"],
  [/\/vitest\/(vitest\.mjs|dist\/cli\.js)$/, "./vitest.cjs"],
  [/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/, "./mocha.cjs"],
  [/^/, "./node-test.cjs"],
];

if (process.env.PAWL_PROBES === __dirname && require("node:worker_threads").isMainThread) {
  const script = [process.argv[1], `${process.argv[1]}.js`].find((file) => file && existsSync(file));
  const program = script ? realpathSync(script) : "";
  require(PROBES.find(([pattern]) => pattern.test(program))[1]).attach(program);
}

// `vitest --typecheck` has tsc keep its state inside Vitest's own package, which is read-only here.
const state = process.argv.indexOf("--tsBuildInfoFile") + 1;
if (state > 0 && /\/node_modules\/vitest\//.test(process.argv[state]))
  process.argv[state] = `${__dirname}/${process.pid}.tsbuildinfo`;
