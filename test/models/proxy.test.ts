import { once } from "node:events";
import { createServer } from "node:http";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { findProxy } from "../../src/models/http.ts";
import { client, refusal, says, server } from "./server.ts";

afterEach(() => vi.unstubAllEnvs());

/** A proxy that answers for every host itself, and refuses tunnels. */
async function proxy() {
  const seen = [];
  const http = createServer(({ url, headers }, response) => {
    seen.push({ url, headers });
    (url.endsWith("/chat/completions") ? says("Proxied.") : refusal(404, "No."))(response);
  }).on("connect", ({ url, headers }, socket) => {
    seen.push({ url, headers });
    socket.on("error", () => {}).end("HTTP/1.1 503 Unknown host\r\n\r\n");
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close().closeAllConnections());
  for (const name of ["http_proxy", "https_proxy"]) vi.stubEnv(name, `http://me:word@127.0.0.1:${http.address().port}`);
  vi.stubEnv("no_proxy", "other.invalid");
  return seen;
}

test("requests go through the proxy with its login, but never those to loopback", async () => {
  const seen = await proxy();
  expect([(await client(await server()).ask()).text, seen]).toEqual(["Hello.", []]);
  expect((await client({ url: "http://model.invalid/v1" }).ask()).text).toBe("Proxied.");
  expect(seen.at(-1).headers["proxy-authorization"]).toBe(`Basic ${btoa("me:word")}`);
});

test("HTTPS is tunnelled without the key, and a refused tunnel is a wrong address, not an outage", async () => {
  const seen = await proxy();
  const { ask } = client({ url: "https://model.invalid/v1" }, { api_key: "sk-secret" }, { deadline: Infinity });
  await expect(ask()).rejects.toThrow(/Cannot reach.*the proxy answered 503/);
  expect(seen[0].url).toBe("model.invalid:443");
  expect(JSON.stringify(seen)).not.toContain("sk-secret");
});

test.each([
  ["corp.invalid", "gpu.corp.invalid", false],
  ["a.invalid, .CORP.invalid", "corp.invalid", false],
  ["*.corp.invalid", "gpu.corp.invalid", false],
  ["corp.invalid", "notcorp.invalid", true],
  ["corp.invalid:443", "corp.invalid", false],
  ["corp.invalid:443", "corp.invalid:8443", true],
  ["192.0.2.0/25", "192.0.2.7", false],
  ["192.0.2.0/25,192.0.2.0/99,2001:db8::/32", "192.0.2.200", true],
  ["2001:db8::/32", "[2001:db8::1]", false],
  ["*", "corp.invalid", false],
  ["", "localhost", false],
])("with NO_PROXY=%s, is %s proxied? %s", (NO_PROXY, host, proxied) => {
  const found = findProxy(new URL(`https://${host}`), { HTTPS_PROXY: "proxy.invalid:3128", NO_PROXY });
  expect(found).toBe(proxied ? "http://proxy.invalid:3128" : undefined);
});
