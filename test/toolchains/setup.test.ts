// Real package managers and compilers, against a registry that the test serves and that demands a password.
import { exec, execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { folder, writeFiles } from "../support/folders.ts";
import { needs } from "../support/toolchains.ts";
import { contents, edited, project, setEnv } from "../workspace/project.ts";

const PASSWORD = "registry-password";
const RUSTUP_HOME = process.env.RUSTUP_HOME ?? path.join(homedir(), ".rustup");
const json = JSON.stringify;

function archive(format, files) {
  const dir = folder(files);
  const zip = `python3 -c "import sys,zipfile; z=zipfile.ZipFile('a','w'); [z.write(f) for f in sys.argv[1:]]; z.close()"`;
  execSync(`${format === "zip" ? zip : "tar czf a"} ${Object.keys(files).join(" ")}`, { cwd: dir });
  return fs.readFileSync(path.join(dir, "a"));
}

/** Serves the packages `old` and `tidy` to npm, pip, Go and Cargo. */
async function registry() {
  const pages = {};
  const server = createServer(({ url, headers: { authorization = "" } }, response) => {
    const isKnown = `${authorization} ${Buffer.from(authorization.slice(6), "base64")}`.includes(PASSWORD);
    // Go sends no password over plain HTTP.
    if (!isKnown && !url.startsWith("/go/")) return response.writeHead(401, { "www-authenticate": "Basic" }).end();
    const type = url.endsWith("/") ? "text/html" : "application/json";
    response.writeHead(pages[url] ? 200 : 404, { "content-type": type }).end(pages[url]);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
  pages["/cargo/config.json"] = json({ dl: `http://${host}/crates/{crate}`, "auth-required": true });
  for (const name of ["old", "tidy"]) {
    const manifest = { name, version: "1.0.0", scripts: { postinstall: "exit 1" } };
    const tgz = archive("tar", { "package/package.json": json(manifest), "package/index.js": "exports.n = 1" });
    const version = {
      ...manifest,
      dist: {
        shasum: createHash("sha1").update(tgz).digest("hex"),
        tarball: `http://${host}/${name}/-/${name}-1.0.0.tgz`,
      },
    };
    const wheel = archive("zip", {
      [`${name}.py`]: "n = 1\n",
      [`${name}-1.0.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`,
      [`${name}-1.0.dist-info/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      [`${name}-1.0.dist-info/RECORD`]: "",
    });
    const crate = archive("tar", {
      [`${name}-1.0.0/Cargo.toml`]: `[package]\nname = "${name}"\nversion = "1.0.0"\n`,
      [`${name}-1.0.0/src/lib.rs`]: "pub const N: u8 = 1;",
    });
    const [module, whl] = [`example.test/${name}`, `/${name}-1.0-py3-none-any.whl`];
    Object.assign(pages, {
      [`/${name}`]: json({ name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }),
      [`/${name}/-/${name}-1.0.0.tgz`]: tgz,
      [`/simple/${name}/`]: `<a href="${whl}#sha256=${sha256(wheel)}">${whl.slice(1)}</a>`,
      [whl]: wheel,
      [`/go/${module}/@v/v1.0.0.info`]: json({ Version: "v1.0.0" }),
      [`/go/${module}/@v/v1.0.0.mod`]: `module ${module}\n`,
      [`/go/${module}/@v/v1.0.0.zip`]: archive("zip", { [`${module}@v1.0.0/a.go`]: `package ${name}\nconst N = 1\n` }),
      [`/cargo/${name === "old" ? "3/o" : "ti/dy"}/${name}`]: json({
        name,
        vers: "1.0.0",
        deps: [],
        features: {},
        cksum: sha256(crate),
      }),
      [`/crates/${name}`]: crate,
    });
  }
  return host;
}

const node = (tool, lock) => ({
  tool,
  lock,
  prepare: `${tool} install --ignore-scripts`,
  file: "package.json",
  manifest: (names) => json({ name: "a", dependencies: Object.fromEntries(names.map((name) => [name, "^1"])) }),
  use: 'node -p \'require("old").n + require("tidy").n\'',
});
const python = (tool, lock, prepare, more = () => "") => ({
  tool,
  lock,
  prepare,
  file: "pyproject.toml",
  manifest: (names, host) =>
    `[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ${json(names)}\n${more(host)}`,
  use: "python3 -c 'import old, tidy; print(old.n + tidy.n)'",
});
const pip = (prepare) => ({
  ...python("python3", "", prepare),
  file: "requirements.txt",
  manifest: (names) => names.join("\n"),
});

test.for([
  node("npm", "package-lock.json"),
  node("pnpm", "pnpm-lock.yaml"),
  node("yarn", "yarn.lock"),
  pip("python3 -m venv .venv; .venv/bin/pip install -r requirements.txt"),
  pip("python3 -m pip install --user --break-system-packages -r requirements.txt"),
  python("uv", "uv.lock", "uv sync"),
  python(
    "poetry",
    "poetry.lock",
    "POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install --no-root",
    (host) => `[[tool.poetry.source]]\nname = "own"\nurl = "http://${host}/simple"\n`,
  ),
  {
    tool: "go",
    lock: "go.sum",
    prepare: "go get example.test/old@v1.0.0; go mod download all; git checkout go.mod",
    file: "go.mod",
    manifest: (names) =>
      `module a\n\ngo 1.18\n${names.map((name) => `\nrequire example.test/${name} v1.0.0\n`).join("")}`,
    source: {
      "a.go": 'package main\nimport ("example.test/old"; "example.test/tidy")\nfunc main() { println(old.N + tidy.N) }',
    },
    use: "go run .",
  },
  {
    tool: "cargo",
    lock: "Cargo.lock",
    prepare: "cargo fetch; git add -f Cargo.lock",
    file: "Cargo.toml",
    manifest: (names) =>
      `[package]\nname = "a"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n${names.map((name) => `${name} = "1"\n`).join("")}`,
    source: { "src/main.rs": 'fn main() { println!("{}", old::N + tidy::N) }' },
    use: "cargo run -q",
  },
])("$tool installs for the author and the gates alone: $prepare", async (manager, context) => {
  const { tool, lock, prepare, file, manifest, source, use } = manager;
  needs(context, `command -v ${tool}`);
  const host = await registry();
  const p = project({ ".gitignore": "node_modules\n.venv\n", [file]: manifest(["old"], host), ...source });
  const inherited = Object.keys(process.env).filter((name) => /^(npm_config|pip|uv|yarn|cargo|GO)|_proxy$/i.test(name));
  setEnv(Object.fromEntries(inherited.map((name) => [name, undefined])));
  setEnv({ RUSTUP_HOME, GOPROXY: `http://${host}/go`, GOSUMDB: "off", GOFLAGS: "-modcacherw" });
  setEnv({ POETRY_HTTP_BASIC_OWN_USERNAME: "me", POETRY_HTTP_BASIC_OWN_PASSWORD: PASSWORD });
  writeFiles(p.home, {
    ".npmrc": `registry=http://${host}/\n//${host}/:_authToken=${PASSWORD}\nalways-auth=true\naudit=false\n`,
    ".config/pip/pip.conf": `[global]\nindex-url = http://me:${PASSWORD}@${host}/simple\ndisable-pip-version-check = 1\n`,
    ".config/uv/uv.toml": `index-url = "http://me:${PASSWORD}@${host}/simple"\n`,
    ".cargo/config.toml": `registry.global-credential-providers = ["cargo:token"]\nsource.crates-io.replace-with = "own"\nregistries.own.index = "sparse+http://${host}/cargo/"\n`,
    ".cargo/credentials.toml": `[registries.own]\ntoken = "${PASSWORD}"\n`,
  });
  await promisify(exec)(`set -e; ${prepare}; git add -A; git commit -qm Lock --allow-empty`, { cwd: p.root });
  const usersFiles = () => ({
    ...contents(p.root),
    ...contents(p.home, ".local/lib/".repeat(+prepare.includes("--user")) || ".cargo/"),
  });
  const before = usersFiles();

  const request = "Use example.test/tidy, or tidy.";
  const { workspace, author, judge, store } = await p.workspace("bubblewrap", {}, p.root, { request });
  writeFiles(workspace.author.dir, { [file]: manifest(["old", "tidy"], host) });
  const tried = await author(use);
  const tree = await workspace.capture();
  const { installation } = await workspace.setup.report(tree, () => workspace.checkout(tree));
  expect([installation.problem, tried.output]).toEqual([undefined, "2\n"]);
  await workspace.checkout(tree);
  expect((await judge(use)).output).toBe("2\n");
  if (lock) expect(String(await store.read(tree, lock))).toContain("tidy");
  expect((await author(`env; grep -rsl ${PASSWORD} . ~ /tmp | sed s/^/${PASSWORD}:/`)).output).not.toContain(PASSWORD);
  expect(usersFiles()).toEqual(before);
});

test("a C extension is built from the judged source, and one that does not compile fails", async (context) => {
  needs(context, "cc --version && python3 -c 'import setuptools'");
  const source = (value) => `#include <Python.h>
    static PyModuleDef def = {PyModuleDef_HEAD_INIT, "fast"};
    PyMODINIT_FUNC PyInit_fast(void) { PyObject *m = PyModule_Create(&def); PyModule_AddIntConstant(m, "n", ${value}); return m; }`;
  const p = project({
    ".gitignore": "*.so\nbuild\n",
    "setup.py": 'from setuptools import *\nsetup(name="a", ext_modules=[Extension("fast", ["fast.c"])])',
    "fast.c": source(1),
  });
  p.sh("python3 setup.py -q build_ext --inplace");
  const { workspace, store, start, judge, changed } = await p.workspace("bubblewrap");
  const report = async (value) => {
    const tree = await edited(store, start, { "fast.c": source(value) });
    return workspace.setup.report(tree, () => workspace.checkout(tree));
  };
  expect(await report(2)).toMatchObject({ failure: undefined, unbuilt: [] });
  expect([(await judge("python3 -c 'import fast; print(fast.n)'")).output, await changed()]).toEqual([
    "2\n",
    ["fast.c"],
  ]);
  expect((await report("?")).failure).toMatchObject({ failedBefore: false, output: expect.stringContaining("error") });
});
