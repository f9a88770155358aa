// Each project needs a package that only its own environment has, and has a bug that an edit fixes.
import { expect, test } from "vitest";
import { manifest } from "../testing/support.ts";
import { sandboxed } from "./support.ts";

const metadata =
  '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["pytest", "iso8601"]\n';
const python = {
  "calc.py": "import iso8601\nSUM = 17\n",
  "tests/test_calc.py": "from calc import SUM\n\ndef test_adds():\n    assert SUM == 38\n",
};
const fixPython = { "calc.py": "import iso8601\nSUM = 38\n" };
const django = {
  "site/manage.py": `import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)`,
  "site/settings.py": 'SECRET_KEY = "x"\nDATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\nSUM = 17\n',
  "site/tests.py": `import settings
from django.test import TestCase
class Calc(TestCase):
    def test_adds(self): self.assertEqual(settings.SUM, 38)`,
};
const mocha = (folder, more) => ({
  [`${folder}package.json`]: manifest({ test: "mocha" }, { name: "calc", devDependencies: { mocha: "11" }, ...more }),
  [`${folder}calc.js`]: "exports.sum = 17;",
  [`${folder}test/a.js`]: 'it("adds", () => require("assert").equal(require("../calc").sum, 38));',
});
const fixIn = (folder) => ({ [`${folder}calc.js`]: "exports.sum = 38;" });

test.for([
  ["Poetry", "poetry", "poetry install --no-root", { ...python, "pyproject.toml": metadata }, fixPython],
  ["uv", "uv", "uv sync", { ...python, "pyproject.toml": metadata }, fixPython],
  ["Pipenv", "pipenv", "pipenv install pytest iso8601", { ...python, Pipfile: "" }, fixPython],
  [
    "tox",
    "tox",
    "tox run --notest",
    { ...python, "pyproject.toml": metadata, "tox.ini": "[tox]\nenv_list = py\n[testenv]\ncommands = pytest\n" },
    fixPython,
  ],
  [
    "Django",
    "uv",
    "uv venv; uv pip install django",
    django,
    { "site/settings.py": django["site/settings.py"].replace("17", "38") },
  ],
  [
    "a pnpm workspace",
    "pnpm",
    "pnpm install",
    { "package.json": "{}", "pnpm-workspace.yaml": "packages: [a]", ...mocha("a/") },
    fixIn("a/"),
  ],
  ["Yarn 1", "yarn", 'yarn --registry "$(npm config get registry)"', mocha(""), fixIn("")],
  [
    "Yarn's Plug'n'Play",
    "yarn",
    `npm pack @yarnpkg/cli-dist@4; tar xzf *.tgz; mv package/bin/yarn.js yarn.cjs; rm -r package *.tgz
YARN_NPM_REGISTRY_SERVER=$(npm config get registry) YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install`,
    { ...mocha(""), "yarn.lock": "", ".yarnrc.yml": "yarnPath: yarn.cjs\n" },
    fixIn(""),
  ],
])("%s needs no configuration", async ([, tool, install, files, fix], context) => {
  const { run } = await sandboxed(context, { tool, install, files });
  const [before, after] = [await run(), await run(fix)];
  expect(before.tests, before.output).toMatchObject([{ name: expect.stringMatching(/adds$/), status: "fail" }]);
  expect(after.tests, after.output).toMatchObject([{ id: before.tests[0].id, status: "pass" }]);
});
