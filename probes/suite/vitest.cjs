const path = require("node:path");
const { disableNestedProbes, only, rewriteArguments } = require("./record.cjs");

const UNWANTED = /^(-[uw]|--(bail|watch|update|changed|ui|run|(no-)?cache))(=|$)/;

exports.attach = () => {
  disableNestedProbes();
  if (/^(watch|dev)$/.test(process.argv[2])) process.argv[2] = "run";
  const reporters = [path.join(__dirname, "vitest-reporter.mjs")];
  if (!process.argv.some((word) => word.startsWith("--reporter"))) reporters.push("default");
  const narrowing = only?.map((file) => path.relative("", file)) ?? [];
  rewriteArguments(UNWANTED, [
    ...reporters.map((name) => `--reporter=${name}`),
    "--run",
    "--no-cache",
    "--bail=0",
    ...narrowing,
  ]);
};
