export interface Secret {
  line: number;
  /** What it is, never its value. */
  kind: string;
}

/** The preset misses a plain assignment, such as `API_KEY="…"`. */
const ASSIGNMENT =
  /(?:api[_-]?key|secret|token|passw(?:or)?d|private[_-]?key)\w{0,20}["']?[ \t]{0,9}(?::=|=>|[:=])[ \t]{0,9}(["'`]?)([\w+/=-]{16,200})\1(?![\w.(])/gi;
const PLACEHOLDER = /example|test|dummy|fake|sample|your|xxx|change|placeholder|1234|abcd/i;
/** Every kind that the preset knows holds a long unbroken word or a URL with a password. */
const WORTH_SCANNING = /[\w+/=-]{20}|:\/\/|PRIVATE KEY|xox|_auth/;

/** Keys, tokens and passwords in `text`. */
export async function findSecrets(text: string): Promise<Secret[]> {
  const assigned = text.split("\n").flatMap((line, index) => {
    const isSecret = [...line.matchAll(ASSIGNMENT)].some(([, , value = ""]) => looksRandom(value));
    return isSecret ? [{ line: index + 1, kind: "a key or password" }] : [];
  });
  const known = WORTH_SCANNING.test(text) ? await knownKinds(text) : [];
  const lines = new Set(known.map((secret) => secret.line));
  return [...known, ...assigned.filter((secret) => !lines.has(secret.line))];
}

function looksRandom(value: string): boolean {
  const switches = value.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0;
  return switches >= 2 && new Set(value).size >= 10 && !PLACEHOLDER.test(value);
}

async function knownKinds(text: string): Promise<Secret[]> {
  const [{ lintSource }, { rules }] = await Promise.all([
    import("@secretlint/core"),
    import("@secretlint/secretlint-rule-preset-recommend"),
  ]);
  // That rule obeys `secretlint-disable` in the scanned text.
  const scanners = rules.filter((rule) => !rule.meta.id.endsWith("filter-comments"));
  const options = { enableIDScanRule: true };
  const source = { content: text, filePath: "change.txt", ext: ".txt", contentType: "text" as const };
  const config = { rules: scanners.map((rule) => ({ id: rule.meta.id, rule, options })) };
  const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
  return messages.map(({ loc, ruleId }) => ({
    line: loc.start.line,
    kind: `a secret (${ruleId.split("-rule-").at(-1)})`,
  }));
}
