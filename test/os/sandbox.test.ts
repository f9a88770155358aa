import { expect, test } from "vitest";
import { seatbelt } from "../../src/os/sandbox/seatbelt.ts";
import { chooseSandbox, explainSetup, NoSandbox, testSandbox } from "../../src/os/sandbox.ts";
import { needs } from "../support/toolchains.ts";

test("chooses a backend that works", async (context) => {
  needs(context, "unshare -Urmnpf true");
  expect(["bubblewrap", "unshare"]).toContain(await chooseSandbox("auto"));
  expect(await chooseSandbox("unshare")).toBe("unshare");
});

test("the self-test passes a sandbox that holds, and names each promise that is broken", async (context) => {
  needs(context, "unshare -Urmnpf true");
  for (const backend of ["bubblewrap", "unshare"]) await testSandbox(backend, true);
  await expect(testSandbox("none", true)).rejects.toThrow(/Unix socket.*port.*read a file.*write to/);
});

test("a backend that does not work is refused, with the way out", async () => {
  const error = await chooseSandbox(process.platform === "darwin" ? "unshare" : "seatbelt").catch((thrown) => thrown);
  expect(error).toBeInstanceOf(NoSandbox);
  expect(error.fix).toContain("--no-sandbox");
});

test("a Seatbelt profile has deeper rules last, and paths only as parameters", () => {
  const rules = [
    { access: "write", path: '/Users/a/") (allow default' },
    { access: "hide", path: "/Users" },
  ];
  const words = seatbelt({ rules, network: false, cwd: "/" });
  expect(words.slice(1, 5)).toEqual(["-D", "P0=/Users", "-D", `P1=${rules[0].path}`]);
  expect(words.at(-1)).toMatch(/\(deny file-read-data.*"P0".*\(allow file-write\* \(subpath \(param "P1"/s);
  expect(words.at(-1)).not.toContain("allow default");
});

test.each([
  [{ "/.dockerenv": "" }, "--security-opt seccomp=unconfined"],
  [{ "/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n" }, "apparmor_parser -r /etc/apparmor.d/bwrap"],
  [{ "/proc/sys/user/max_user_namespaces": "0\n" }, "sysctl -w user.max_user_namespaces="],
])("the advice fits the machine: %j", (files, advice) => {
  expect(explainSetup((file) => files[file])).toContain(advice);
});
