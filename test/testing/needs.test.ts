import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { failAlike, withNeeds } from "../../src/testing/needs.ts";
import { ProjectFiles } from "../../src/testing/project.ts";
import { folder } from "../support/folders.ts";
import { setEnv } from "../workspace/project.ts";
import { manifest, runIn, siteWith } from "./support.ts";

const FILES = {
  "package.json": manifest({}, { dependencies: { "left-pad": "1" } }),
  "requirements.txt": "PyYAML==6\nshop\n",
  "shop/__init__.py": "",
  "test/a.js": "",
  "test/server.js": "server.listen(0)",
};
const IGNORED = { "lib/index.js": "", "src/shop/built.py": "", ".data/a.json": "", ".env": "SECRET_KEY=x\n" };

function needOf(message, file = "test/a.js") {
  const project = new ProjectFiles(siteWith(FILES));
  setEnv({ SHOP_ZONE: "UTC" });
  const run = { perTest: true, tests: [{ status: "fail", file, message }] };
  return withNeeds(run, project, folder({ ...FILES, ...IGNORED }), "")[0].needs;
}

async function openPort() {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return { server, port: server.address().port };
}

test.each([
  ["Cannot find module '../lib' from 'test/a.js'", { grant: { read: ["lib"] } }],
  ["ENOENT: no such file or directory, open '.data/a.json'", { grant: { read: [".data/a.json"] } }],
  ["ModuleNotFoundError: No module named 'shop.built'", { grant: { read: ["src/shop/built.py"] } }],
  [`open ${import.meta.filename}: no such file or directory`, { grant: { read: [import.meta.filename] } }],
  ["OSError: [Errno 30] Read-only file system: '/usr/shop/a'", { grant: { write: ["/usr"] } }],
  ["ValueError: Missing lib manifest entry for 'a.css'", { grant: { read: ["lib"] } }],
  ["KeyError: 'SHOP_ZONE'", { grant: { env: ["SHOP_ZONE"] } }],
  ["1 validation error for Settings\nsecret_key\n  Field required", { grant: { read: [".env"] } }],
  ["Error: SHOP_OTHER is not set", { advice: "Set SHOP_OTHER in your shell." }],
  ["Error: getaddrinfo EAI_AGAIN shop.invalid", { grant: { network: true } }],
  ["Error: spawn no-such-tool ENOENT", { advice: "Install no-such-tool." }],
  ["Cannot find package 'left-pad' imported from a.js", { what: "the package", name: "left-pad" }],
  ["ModuleNotFoundError: No module named 'yaml'", { what: "the package", name: "yaml" }],
])("%j comes from the environment", (message, need) => {
  expect(needOf(message)).toMatchObject(need);
});

test.each([
  "Cannot find module '../src/cart.js'",
  "ModuleNotFoundError: No module named 'shop.cart'",
  "ModuleNotFoundError: No module named 'cart'",
  "FileNotFoundError: [Errno 2] No such file or directory: 'report'",
  "ENOENT: no such file or directory, open '/no/such/file'",
  "KeyError: 'EUR'",
  "AssertionError: expected 'ECONNREFUSED' to be 'SHOP_ZONE is not set'",
  "assert describe(error) == 'network is unreachable'",
])("%j is a bug", (message) => {
  expect(needOf(message)).toBeUndefined();
});

test("a refused connection names its port, unless the test was to start that server", async () => {
  const { server, port } = await openPort();
  const messages = [
    `connect ECONNREFUSED 127.0.0.1:${port}`,
    `connection to server at "localhost" (::1), port ${port} failed: Connection refused`,
    `dial tcp [::1]:${port}: connect: connection refused`,
    `HTTPConnectionPool(host='localhost', port=${port}): [Errno 111] Connection refused`,
  ];
  for (const message of messages) expect(needOf(message).grant).toEqual({ ports: [port] });
  await once(server.close(), "close");
  expect(needOf(messages[0]).advice).toContain("Start that server");
  expect(needOf(messages[0], "test/server.js")).toBeUndefined();
});

test("the probes report the address that fetch and Python leave out", async () => {
  const { server, port } = await openPort();
  await once(server.close(), "close");
  const site = siteWith({
    "a.test.js": `require("node:test")("a", () => fetch("http://127.0.0.1:${port}"));`,
    "test_a.py": `import socket\ndef test_a(): socket.create_connection(("127.0.0.1", ${port}))`,
  });
  const { tests } = await runIn(site, { command: "node a.test.js; python3 -m pytest" });
  expect(tests.map(({ message }) => message.includes(`127.0.0.1:${port}`))).toEqual([true, true]);
});

test("one error in every file looks like the set-up, unless it is an error in the code", () => {
  const run = (message) => ({ tests: ["a", "b", "c"].map((file) => ({ file, status: "fail", message })) });
  const project = new ProjectFiles(siteWith({ "settings.py": "SHOP_ZONE = 1" }));
  const unloaded = { tests: [{ status: "fail", unloaded: true, message: "RuntimeError: no zone" }] };
  expect(failAlike(unloaded, project)).toBe(false);
  setEnv({ SHOP_ZONE: "UTC" });
  expect(failAlike(unloaded, project)).toBe(true);
  expect(failAlike(run("OperationalError: password authentication failed"), project)).toBe(true);
  expect(failAlike(run("TypeError: total is not a function"), project)).toBe(false);
});
