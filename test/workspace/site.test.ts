import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { never, writeFiles } from "../support/folders.ts";
import { freePort } from "../support/ports.ts";
import { needs } from "../support/toolchains.ts";
import { contents, edited, project, setEnv } from "./project.ts";

const PROBES = { bubblewrap: "bwrap --unshare-all --ro-bind / / true", unshare: "unshare -Urmnpf true", none: "true" };
const connect = (to) => `node -e 'net.connect(${JSON.stringify(to)}).on("connect", () => process.exit(0))'`;
const read = (to) =>
  `node -e 'net.connect(${JSON.stringify(to)}).on("error", (e) => console.log(e.code)).pipe(process.stdout)'`;

async function listen(...where) {
  const server = net.createServer((socket) => socket.on("error", () => {}).end("hello\n")).listen(...where);
  onTestFinished(() => server.close());
  await once(server, "listening");
  return server.address();
}

describe.for(["bubblewrap", "unshare"])("%s", (backend) => {
  test("commands write only to the workspace, which stands at the checkout's path", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ a: "1", ".gitignore": "node_modules\n", "node_modules/m/i.js": "m" });
    const before = [contents(p.root), contents(p.at(".git"))];
    const { author, judge, workspace, changed } = await p.workspace(backend);
    expect(await author("pwd; id -u; echo 2 > a")).toMatchObject({
      code: 0,
      output: `${p.root}\n${process.getuid()}\n`,
    });
    await author(
      `touch ~/x ../x .git/x; rm -rf node_modules/m/ node_modules/.pawl; touch '${workspace.judge.scratch}/x'`,
    );
    expect((await author(`touch '${path.dirname(workspace.judge.dir)}/objects/x'`)).output).toContain("Read-only");
    expect((await author("test -w /usr || test -w /proc/sys/kernel/hostname")).code).toBe(1);
    expect((await author("grep -E '^Cap(Eff|Prm|Bnd)' /proc/self/status | cut -f2 | sort -u")).output).toMatch(
      /^0+\n$/,
    );
    expect((await judge(`ls -A '${workspace.judge.scratch}'`)).output).toBe("");
    expect([contents(p.root), contents(p.at(".git"))]).toEqual(before);
    expect([path.join(p.home, "x"), path.join(p.base, "x")].filter(fs.existsSync)).toEqual([]);
    expect(await changed()).toEqual(["a"]);
  });

  test("keys stay hidden unless granted, and toolchains show", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ ".gitignore": ".env\n", ".env": "fake-1" });
    const keys = {
      ".ssh/id_rsa": "fake-2",
      ".cargo/credentials.toml": "fake-3",
      ".m2/settings.xml": "<password>fake-4",
    };
    const inToolchains = {
      ".nvm/versions/node/v22/etc/npmrc": "//registry.invalid/:_authToken=fake-7",
      ".gradle/gradle.properties": "repoPassword=fake-8",
      "code/bin/.env": "fake-9",
      ".nvm/versions/node/v22/etc/plain.conf": "harmless",
    };
    writeFiles(p.home, { ...keys, ...inToolchains, "code/.env": "fake-5", "code/bin/tool": "echo tool", "out/a": "" });
    setEnv({ SERVICE_KEY: "fake-6", PATH: `${process.env.PATH}:${p.home}/code/bin:${p.home}` });
    const look =
      "cat .env ~/.ssh/* ~/.cargo/* ~/.m2/* ~/code/.env ~/code/bin/.env ~/.nvm/*/*/*/etc/* ~/.gradle/* /proc/[0-9]*/environ; sh ~/code/bin/tool; touch ~/out/b";
    const closed = await (await p.workspace(backend)).author(look);
    expect(closed.output).not.toContain("fake-");
    expect(closed.output).toMatch(/harmless.*tool\n/s);
    expect(fs.existsSync(`${p.home}/out/b`)).toBe(false);
    const open = await (
      await p.workspace(backend, { read: ["~/.ssh"], write: ["~/out"], env: ["SERVICE_KEY"] })
    ).author(look);
    expect([...new Set(open.output.match(/fake-\d/g))]).toEqual(["fake-2", "fake-6"]);
    expect(fs.existsSync(`${p.home}/out/b`)).toBe(true);
  });

  test("there is a loopback of its own, and no network unless granted", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ a: "" });
    const outside = connect({ host: "127.0.0.1", port: (await listen(0, "127.0.0.1")).port });
    const { author } = await p.workspace(backend);
    expect((await author(outside)).output).toContain("ECONNREFUSED");
    const own = `s = net.createServer().listen(0, "127.0.0.1", () => net.connect(s.address().port, "127.0.0.1", process.exit))`;
    expect(await author(`node -e '${own}'`)).toMatchObject({ code: 0 });
    expect(await (await p.workspace(backend, { network: true })).author(outside)).toMatchObject({ code: 0 });
  });

  test("a granted port is reached, and no other port or socket", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ a: "" });
    const [granted, other] = [(await listen(0, "127.0.0.1")).port, (await listen(0, "127.0.0.1")).port];
    fs.mkdirSync(`${p.home}/.nvm`);
    const socket = await listen(`${p.home}/.nvm/s`);
    const { author } = await p.workspace(backend, { ports: [granted] });
    const { output } = await author([granted, other, socket].map(read).join("; "));
    expect(output).toMatch(/^hello\nECONNREFUSED\nE[A-Z]+\n$/);
  });

  test("writes to what is lent stay in the site's own layer, and the installer's reach both", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ "pom.xml": "", "Cargo.toml": "" });
    writeFiles(p.home, { ".m2/repository/old": "old ", ".npmrc": "_authToken=fake-key" });
    const before = contents(`${p.home}/.m2`);
    const { author, judge, workspace } = await p.workspace(backend);
    const install = "cat ~/.npmrc; printf 'new ' > ~/.m2/repository/new; printf crate > ~/.cargo/registry/crate";
    expect((await workspace.installer(workspace.judge.dir).run(install, { signal: never })).output).toContain(
      "fake-key",
    );
    await author("printf 'edited ' > ~/.m2/repository/old");
    const look = "cat ~/.npmrc ~/.m2/repository/* ~/.cargo/registry/* 2>/dev/null";
    expect([(await author(look)).output, (await judge(look)).output]).toEqual(["new edited crate", "new old crate"]);
    expect([contents(`${p.home}/.m2`), fs.existsSync(`${p.home}/.cargo`)]).toEqual([before, false]);
  });

  test("a wide grant does not open Pawl's own folders or the main checkout", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ a: "" });
    writeFiles(p.home, { ".config/pawl/config.toml": "fake-key", note: "granted" });
    const { author, store } = await p.workspace(backend, { write: [p.base] });
    const { output } = await author(`cat ~/note ~/.config/pawl/* 2>/dev/null; echo 2 > a; touch '${store.dir}/x' 2>&-`);
    expect([output, p.read("a"), fs.existsSync(`${store.dir}/x`)]).toEqual(["granted", "", false]);
  });

  test("a project's links do not bring keys in", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ "app/a": "", ".gitignore": "vendor" }, { git: false });
    writeFiles(p.home, { ".ssh/id_rsa": "fake-key" });
    p.sh(
      "mkdir app/node_modules; for link in node_modules vendor bin gen app/node_modules/m; do ln -s ~/.ssh $link; done",
    );
    setEnv({ PATH: `${process.env.PATH}:${p.at("bin")}` });
    const { author } = await p.workspace(backend);
    expect((await author("cat ~/.ssh/id_rsa */id_rsa app/*/*/id_rsa")).output).not.toContain("fake-key");
  });

  test("the author's /tmp lasts, and the judge does not share it", async (context) => {
    needs(context, PROBES[backend]);
    const { author, judge } = await project({ a: "" }).workspace(backend);
    await author("echo kept > /tmp/note");
    expect([(await author("cat /tmp/note")).output, (await judge("test -e /tmp/note")).code]).toEqual(["kept\n", 1]);
  });

  test("a link left at a mount point leads nowhere", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ "app/a": "", ".gitignore": "node_modules\n", "app/node_modules/m/i.js": "" });
    const { author } = await p.workspace(backend);
    expect((await author(`mv app moved && ln -s '${p.home}' app`)).code).toBe(0);
    expect(await author("ls -A ~")).toMatchObject({ code: 0, output: ".cache\n.local\n" });
    expect(fs.existsSync(path.join(p.home, "node_modules"))).toBe(false);
  });
});

describe.for(Object.keys(PROBES))("%s", (backend) => {
  test("nothing waits for input, holds the pipe or outlasts its deadline", async (context) => {
    needs(context, PROBES[backend]);
    const { author } = await project({ "sub/a": "" }).workspace(backend);
    expect(await author("cat; echo $CI; ls; sleep 999 & exit 7", { cwd: "sub" })).toMatchObject({
      code: 7,
      output: "true\na\n",
    });
    expect(await author("sleep 999", { timeoutMs: 100 })).toMatchObject({ timedOut: true });
    expect((await author("echo a > /dev/stderr && echo a > /dev/stdout")).output).toBe("a\na\n");
    const { output } = await author("yes | head -c 3000000");
    expect(output.length).toBeLessThan(70_000);
  });

  test("only the baseline's builds reach another tree or a later run", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ a: "", "go.mod": "", "Cargo.toml": "" });
    const leave = (name) =>
      `for d in "$GOCACHE" "$CARGO_TARGET_DIR" "$XDG_CACHE_HOME" "$TMPDIR"; do : > "$d/${name}"; done`;
    const look = 'for d in "$GOCACHE" "$CARGO_TARGET_DIR" "$XDG_CACHE_HOME" "$TMPDIR"; do ls "$d" | grep built; done';
    const { author, judge, workspace, store, start } = await p.workspace(backend);
    await judge(leave("built-base"));
    await author(leave("built-author"));
    await workspace.checkout(await edited(store, start, { a: "1" }));
    expect(await judge(leave("built-change"))).toMatchObject({ code: 0 });
    await workspace.checkout(start);
    expect((await judge(`${look}; ${leave("built-late")}`)).output).toBe("built-base\nbuilt-base\n");
    await workspace.dispose();
    expect((await (await p.workspace(backend)).judge(look)).output).toBe("built-base\nbuilt-base\n");
  });

  test("a service is awaited, starts afresh for the judge, and says why it failed", async (context) => {
    needs(context, PROBES[backend]);
    const port = await freePort();
    const server = `let n = 0; require("net").createServer((s) => s.on("error", () => {}).end(++n + "\\n")).listen(${port})`;
    const p = project({ "server.cjs": server });
    const opened = await p.workspace(backend, { services: [{ command: "node server.cjs", port }] });
    const { author, judge, workspace, store, start } = opened;
    const [first, second] = (await author(`${read(port)}; ${read(port)}`)).output.split("\n").map(Number);
    expect([second, Number((await judge(read(port))).output)]).toEqual([first + 1, first]);
    await workspace.checkout(await edited(store, start, { "server.cjs": "throw 'no database'" }));
    expect(await judge("true")).toMatchObject({ code: 1, output: expect.stringContaining("no database") });
  });

  test("packages are usable and accept caches, and workspace links reach the changed code", async (context) => {
    needs(context, PROBES[backend]);
    const p = project({ ".gitignore": "node_modules/\n", "lib/index.js": "exports.n = 1", "app/a.js": "" });
    p.write({ "node_modules/hoisted/index.js": "exports.n = 20", "node_modules/hoisted/cli": "#!/bin/sh\necho cli" });
    p.write({
      "app/node_modules/own/index.js": 'exports.n = 300 + require("hoisted").n',
      "node_modules/.cache/old": "",
    });
    p.sh(
      "cd node_modules; mkdir @my .bin; ln -s ../../lib @my/lib; ln -s ../hoisted/cli .bin/cli; chmod +x hoisted/cli",
    );
    const before = contents(p.root);
    const { author, changed } = await p.workspace(backend);
    const { output } =
      await author(`echo 'exports.n = 2' > lib/index.js; mkdir -p node_modules/.cache/new node_modules/.vite-temp
      node_modules/.bin/cli; git status --porcelain; cd app; node -p 'require("own").n + require("@my/lib").n'`);
    expect(output).toBe("cli\n M lib/index.js\n322\n");
    expect(await changed()).toEqual(["lib/index.js"]);
    expect(contents(p.root)).toEqual(before);
  });

  test("an editable install in a virtualenv runs the changed code", async (context) => {
    needs(context, `${PROBES[backend]} && python3 -c 'import venv'`);
    const p = project({ "pyproject.toml": "", "src/shop/__init__.py": "N = 1" });
    p.sh('python3 -m venv --without-pip .venv; echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/shop.pth"');
    const { author, changed } = await p.workspace(backend);
    const { output } = await author(
      `echo N = 2 > src/shop/__init__.py; python -c 'import shop, sys; print(shop.N, sys.prefix[-5:])'`,
    );
    expect(output).toBe("2 .venv\n");
    expect(await changed()).toEqual(["src/shop/__init__.py"]);
  });
});

test.for([
  ["memory_mb", 100, "node -e 'b = Buffer.alloc(200e6, 1); setTimeout(() => {}, 20000)'"],
  ["processes", 20, "for i in $(seq 40); do sleep 20 & done; wait"],
  ["disk_mb", 5, "head -c 30000000 /dev/zero > $TMPDIR/big; sleep 20"],
])("a command that exceeds %s is stopped and told why", async ([setting, cap, command], context) => {
  needs(context, PROBES.bubblewrap);
  const { author } = await project({ a: "" }).workspace("bubblewrap", { [setting]: cap });
  const { code, output, exceeded } = await author(command);
  expect([code, output.trim()]).toEqual([137, exceeded]);
  expect(exceeded).toContain(`sandbox.${setting}`);
  expect(await author("rm -f $TMPDIR/big")).toEqual({ code: 0, output: "", timedOut: false });
});
