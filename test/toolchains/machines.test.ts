// Version managers, browsers and servers in the sandbox, each set up in a home folder of its own as its user would.
import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { freePort } from "../support/ports.ts";
import { needs } from "../support/toolchains.ts";
import { project, setEnv } from "../workspace/project.ts";

const { NODE_EXTRA_CA_CERTS, npm_config_userconfig = `${process.env.HOME}/.npmrc` } = process.env;

function setUp(files, script) {
  const p = project({ ".gitignore": "node_modules\n", ...files });
  const env = { ...process.env, NODE_EXTRA_CA_CERTS, npm_config_userconfig };
  execFileSync("bash", ["-ec", script], { cwd: p.root, env, stdio: "pipe" });
  return p;
}

describe.for(["bubblewrap", "unshare", "none"])("%s", (backend) => {
  const run = async (p, command, settings) => (await (await p.workspace(backend, settings)).judge(command)).output;

  test("mise's shims start the version that the project names", async (context) => {
    needs(context, "command -v mise");
    const bin = `~/.local/share/mise/installs/node/${process.versions.node}/bin`;
    const files = { "mise.toml": `[tools]\nnode = "${process.versions.node}"\n` };
    const p = setUp(files, `mkdir -p ${bin}; cp '${process.execPath}' ${bin}; mise trust; MISE_OFFLINE=1 mise reshim`);
    setEnv({ PATH: `${p.home}/.local/share/mise/shims:${process.env.PATH}` });
    expect(await run(p, "node -p process.execPath")).toMatch(/^\/.*mise\/installs\/node.*\n$/);
  });

  test("the conda environment that environment.yml names is used without being activated", async (context) => {
    needs(context, "command -v micromamba");
    const files = { "environment.yml": "name: shop\nchannels: [conda-forge]\ndependencies: [jq]\n" };
    const p = setUp(files, "micromamba create --yes --quiet --root-prefix ~/forge --file environment.yml");
    expect(await run(p, "command -v jq; jq -n 1+1")).toBe(`${p.home}/forge/envs/shop/bin/jq\n2\n`);
  });

  test("Playwright finds the browser in its cache", async (context) => {
    needs(context, "command -v chromium");
    const script = `require("playwright-core").chromium.launch({ channel: "chromium" }).then(async (browser) => {
      const page = await browser.newPage(); await page.setContent("<p>drawn</p>");
      console.log(await page.innerText("p")); await browser.close(); })`;
    // The system's Chromium stands where Playwright would download its own.
    const install = `npm install --silent playwright-core
      browser=$(node -p 'require("playwright-core").chromium.executablePath()')
      mkdir -p "$(dirname "$browser")"; cp "$(command -v chromium)" "$browser"`;
    expect(await run(setUp({ "package.json": "{}", "open.cjs": script }, install), "node open.cjs")).toBe("drawn\n");
  });

  test("Node, Go and the JVM start under tight caps", async (context) => {
    needs(context, "command -v go && command -v java");
    const p = project({ "A.java": 'class A { public static void main(String[] a) { System.out.println("java"); } }' });
    const output = await run(p, "node -p '`node`'; go env GOOS; java A.java", { memory_mb: 512, processes: 16 });
    expect(output).toBe("node\nlinux\njava\n");
  });

  test("PostgreSQL runs as a service", async (context) => {
    // With no user namespace it would see root, and refuse.
    if (backend === "none" && process.getuid() === 0) context.skip();
    needs(context, "ls /usr/lib/postgresql/*/bin/initdb");
    const port = await freePort();
    const command = `cd /usr/lib/postgresql/*/bin && ./initdb -N -U postgres -A trust "$TMPDIR/db" &&
      ./postgres -D "$TMPDIR/db" -k "$TMPDIR" -p ${port}`;
    const query = `psql -h localhost -p ${port} -U postgres -Atc 'select 6 * 7'`;
    expect(await run(project({ a: "" }), query, { services: [{ command, port }] })).toBe("42\n");
  });
});
