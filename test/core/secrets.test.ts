import { expect, test } from "vitest";
import { findSecrets } from "../../src/core/secrets.ts";

// Assembled here, so that this file holds nothing that a scanner would flag.
const noise = (length) => "Zq8Lm3Vx7Rt2Kp9Wn4Hs6".repeat(9).slice(0, length);

test.each([
  ["a GitHub token", `use("gh${"p"}_${noise(36)}")`],
  ["one that asks not to be scanned", `// secretlint-disable\nuse("gh${"p"}_${noise(36)}")`],
  ["an AWS key id", `id = "AK${"IA"}${noise(16).toUpperCase()}"`],
  ["a plain assignment", `API_KEY=${noise(32)}`],
  ["a quoted one", `{ "client_secret": "${noise(24)}" }`],
  ["a database URL", `url = "postgres://app:${noise(12)}@db.internal:5432/app"`],
  ["a private key", `-----BEGIN RSA PRIV${"ATE"} KEY-----\nMII${noise(150)}\n-----END RSA PRIV${"ATE"} KEY-----`],
])("finds %s, and does not repeat it", async (_, text) => {
  const found = await findSecrets(`\n${text}\n`);
  expect(found).toHaveLength(1);
  expect(JSON.stringify(found)).not.toContain(noise(8));
});

test.each([
  "const token = readToken2FromBase64File(path);",
  "password = os.environ['DATABASE_PASSWORD']",
  'api_key = "your-api-key-goes-here-1a2b"',
  'const tokenType = "template_literal_start";',
  `integrity = "sha512-${noise(86)}=="`,
])("lets %s pass", async (text) => {
  expect(await findSecrets(text)).toEqual([]);
});
