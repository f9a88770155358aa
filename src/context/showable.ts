// Which files may be shown to a model that did not ask for them.
import type { TreeEntry } from "../core/trees.ts";

export const MAX_FILE_BYTES = 1_000_000;
const MAX_MEAN_LINE_BYTES = 300;
const HEADER_BYTES = 600;

const EXCLUDED_PATHS = {
  secret:
    /(^|\/)(\.env[^/]*|\.(npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|dev\.vars)|id_(rsa|dsa|ecdsa|ed25519)[^/]*|kubeconfig|credentials|secrets?)$|(^|\/)\.(ssh|aws|gnupg|kube|docker|secrets|envs?)\/|\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|gpg|tfvars|tfstate)$/,
  secretSettings:
    /(secret|credential|password|service[_-]?account|api[_-]?key).{0,200}\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|txt)$/,
  lock: /[.-]lock(b|file|\.json|\.ya?ml)?$|(^|\/)(go\.sum|npm-shrinkwrap\.json)$/,
  generated:
    /(^|\/)(node_modules|dist|__pycache__|__generated__|\.yarn|\.?venv|site-packages)\/|[.-]min\.(m?js|css)$|\.(map|snap|log|pb\.(go|cc|h)|(generated|bundle)\.\w+)$|_pb2(_grpc)?\.pyi?$/,
  binary:
    /\.(png|jpe?g|gif|webp|ico|svg|pdf|zip|gz|tgz|bz2|xz|zst|7z|tar|jar|whl|woff2?|ttf|otf|eot|mp[34]|mov|wav|so|dll|dylib|exe|[ao]|class|pyc|wasm|bin|db|sqlite3?|parquet|np[yz]|pkl|pt|onnx|gguf|safetensors|h5|nc)$/,
};
const EXCLUDED_PATH = new RegExp(
  Object.values(EXCLUDED_PATHS)
    .map(({ source }) => source)
    .join("|"),
  "i",
);
const GENERATED_HEADER =
  /^\W{1,8}.{0,80}(@generated|generated\b.{0,200}do not (edit|modify)|do not (edit|modify).{0,80}generated)|^\W{1,8}(this (file|code) (is|was|has been) )?(auto-?|automatically )generated/im;
const PRIVATE_KEY = /PRIVATE KEY( BLOCK)?-----[\s\\nr"'+,]{1,40}[\w+/:, -]{16}/;

export function isShowableEntry({ path, mode }: TreeEntry): boolean {
  return mode.startsWith("100") && !EXCLUDED_PATH.test(path);
}

export function isShowableContent(bytes: Buffer): boolean {
  if (bytes.length > MAX_FILE_BYTES || bytes.includes(0) || isMinified(bytes)) return false;
  if (bytes.includes("PRIVATE KEY") && PRIVATE_KEY.test(bytes.toString("latin1"))) return false;
  const header = bytes.toString("latin1", 0, HEADER_BYTES);
  return !(/generated/i.test(header) && GENERATED_HEADER.test(header));
}

function isMinified(bytes: Buffer): boolean {
  let at = 0;
  for (let lines = 4; lines * MAX_MEAN_LINE_BYTES < bytes.length; lines++) {
    at = bytes.indexOf(10, at) + 1;
    if (at === 0) return true;
  }
  return false;
}
