import type { Independence, ModelIdentity } from "../core/chat.ts";

/** Lines of models that share their training. The words of a name are matched from their start. */
const FAMILIES = Object.entries({
  qwen: /\b(code)?(qwen|qwq|qvq)/,
  mistral: /\b(mistral|mixtral|devstral|codestral|ministral|magistral|pixtral|mathstral)/,
  llama: /\b(code|tiny)?llama/,
  deepseek: /\bdeepseek/,
  google: /\b((code)?gemma|gemini)/,
  openai: /\b((chat)?gpt|codex|o[1-9]\b)/,
  claude: /\b(claude|sonnet|opus|haiku)/,
  phi: /\bphi(\b|\d)/,
  glm: /\b((chat)?glm|codegeex)/,
  kimi: /\b(kimi|moonshot)/,
  granite: /\bgranite/,
  smollm: /\bsmollm/,
  starcoder: /\bstarcoder/,
  grok: /\bgrok/,
  minimax: /\bminimax/,
  nemotron: /\bnemotron/,
  olmo: /\bolmo/,
  cohere: /\b(command-[ar]|aya\b)/,
  yi: /\byi\b/,
});

/** Words that tell how weights are packed or served, not which they are. */
const PACKAGING =
  /\b(ud-)?i?q\d(-(k|[01]|nl|xx?s|xl|[sml]))*\b|\b(b?fp?|mxfp|nvfp|int)\d+\b|\b\d-?bits?\b|\bw\da\d+\b|\b\d{5}-of-\d{5}\b|\b(gguf|ggml|safetensors|awq|gptq|exl\d|mlx|bnb|qat|i1|dynamic|unsloth|hf|latest|instruct|chat|it|free|nitro|floor|cloud|meta)\b/g;
/** Words for a size, as a count or by name, and for a release. */
const VARIANT_WORDS = [/^(\d+x)?[ae]?[\d.]+[bm]$/, /^(small|medium|large)$/, /^(\d{4}|\d{8})$/];

/** The line of models that `name` belongs to; for an unknown one, the first word of its name. */
export function modelFamily(name: string): string {
  return findFamilies(name)[0] ?? /[a-z]+/.exec(baseName(name))?.[0] ?? name;
}

/** The identity under the first of `names` that reveals its family, or else under the first. */
export function identify(...names: (string | undefined)[]): ModelIdentity {
  const given = names.filter((name): name is string => Boolean(name));
  const name = given.find(hasKnownFamily) ?? given[0] ?? "";
  return { name, family: modelFamily(name) };
}

export function hasKnownFamily(name: string): boolean {
  return findFamilies(name).length > 0;
}

/** That of the most closely related author and reviewer. With no reviewer, it is "self". */
export function independence(authors: ModelIdentity[], reviewers: ModelIdentity[]): Independence {
  const members = reviewers.flatMap((reviewer) => reviewer.members ?? reviewer);
  const some = (test: (a: ModelIdentity, b: ModelIdentity) => boolean): boolean =>
    authors.some((author) => members.some((reviewer) => test(author, reviewer)));
  if (reviewers.length === 0 || some(sameWeights)) return "self";
  return some(sameFamily) ? "related" : "independent";
}

/** A size or release that one name leaves out may be the other's, so it does not tell them apart. */
function sameWeights(a: ModelIdentity, b: ModelIdentity): boolean {
  if (a.digest && a.digest === b.digest) return true;
  const [one, other] = [splitName(a.name), splitName(b.name)];
  const agree = (mark: RegExp): boolean => {
    const [x = [], y = []] = [one, other].map(({ words }) => words.filter((word) => mark.test(word)));
    return x.every((word) => y.includes(word)) || y.every((word) => x.includes(word));
  };
  return one.line === other.line && VARIANT_WORDS.every(agree);
}

function sameFamily(a: ModelIdentity, b: ModelIdentity): boolean {
  // A distilled model has two parents, unless the user has said which family it is of.
  const families = ({ name, family }: ModelIdentity): string[] =>
    family === modelFamily(name) ? [family, ...findFamilies(name)] : [family.toLowerCase(), ...findFamilies(family)];
  return families(a).some((family) => families(b).includes(family));
}

function splitName(name: string): { line: string; words: string[] } {
  const base = baseName(name)
    .replace(/^[a-z]+-?ai-/, "")
    .replace(/\b(20\d\d)-(\d\d)-(\d\d)\b/, "$1$2$3");
  // What stands before the family's name is a vendor's prefix.
  const start = Math.min(...FAMILIES.map(([, pattern]) => base.search(pattern)).filter((at) => at >= 0));
  const words = base
    .slice(Number.isFinite(start) ? start : 0)
    .replace(PACKAGING, "")
    .replace(/(\d)p(\d)/g, "$1.$2")
    .replace(/(?<=\d{8})-v\d.*/, "")
    .split(/-|(?<!\d)\.|\.(?!\d)/);
  const line = words.filter((word) => !VARIANT_WORDS.some((mark) => mark.test(word))).join("");
  return {
    // A vendor named after its model can appear twice, as in Qwen_Qwen3.
    line: line.replaceAll(".", "").replace(/^([a-z]{3,})(?=\1)/, ""),
    words,
  };
}

function findFamilies(name: string): string[] {
  const base = baseName(name);
  return FAMILIES.filter(([, pattern]) => pattern.test(base)).map(([family]) => family);
}

/** The part of a path or repository that names the model, in lower case with hyphens between its words. */
function baseName(name: string): string {
  const parts = name
    .slice(-400)
    .toLowerCase()
    .replace(/^embedded:|llama[._-]?cpp/g, "")
    .split(/[/\\]|--/)
    .map((part) => part.replace(/[^a-z0-9.]+/g, "-"))
    .filter(Boolean);
  const last = parts.at(-1) ?? "";
  const generic = /^((ggml-)?model\b|[0-9a-f]{40}$|(ud-)?i?q\d)/.test(last);
  return (generic && parts.findLast((part) => FAMILIES.some(([, pattern]) => pattern.test(part)))) || last;
}
