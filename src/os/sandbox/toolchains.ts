// Where the system, the toolchains and their caches are. A sandbox shows these and nothing else of the machine.
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { orUndefined } from "../../core/errors.ts";
import { listFolder, readText } from "../files.ts";
import { realLocation } from "../paths.ts";

// In these lists, a last name may end in `*`. `~` is a home folder, and `$NAME` a variable or its default below.
// `?` stands for a space, as in Application?Support.

export const SYSTEM = `
  /usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store /run/current-system
  /System/Library /System/Cryptexes /System/Volumes/Preboot /Library/Apple /var/db/dyld /var/select
`;

/** Most of /etc is left out: it holds servers' keys and passwords, all of which root can read. */
export const SYSTEM_DATA = `
  /sys /snap /run/opengl-driver /var/cache/fontconfig /var/lib/ca-certificates /var/lib/texmf /opt/microsoft/msedge
  /opt/google/chrome /Applications/Xcode* /Library/Developer /Library/Frameworks /Library/Java /Library/Fonts
  /Library/Perl /Library/Ruby /Library/Preferences/com.apple.dt.* /var/db/timezone /var/db/xcode_select_link
  /etc/alternatives /etc/ld.so.c* /etc/ld-musl* /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/resolv.conf
  /etc/services /etc/protocols /etc/localtime /etc/timezone /etc/os-release /etc/debian_version /etc/mime.types
  /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki/ca-trust /etc/pki/java /etc/pki/tls/cert*
  /etc/pki/tls/openssl.cnf /etc/ca-certificates /etc/crypto-policies /etc/fonts /etc/terminfo /etc/perl /etc/R
  /etc/ImageMagick* /etc/texmf /etc/mono /etc/manpath.config
`;

/** Shown read-only, less any file that holds a credential. Some say which mirror filled a cache. */
export const SETTINGS = `
  /etc/java* /etc/maven /etc/python* /etc/php* /etc/chromium* /etc/postgresql-common /etc/gitconfig /usr/etc /usr/local/etc
  $CARGO_HOME/config.toml $CARGO_HOME/config ~/.m2/settings.xml ~/.m2/toolchains.xml $XDG_CONFIG_HOME/go/env
  $GRADLE_USER_HOME/gradle.properties $GRADLE_USER_HOME/init.* $XDG_CONFIG_HOME/pypoetry/config.toml ~/.condarc
  ~/.conda/environments.txt $XDG_CONFIG_HOME/uv/uv.toml $XDG_CONFIG_HOME/mise ~/.tool-versions ~/.asdfrc ~/.cmake/packages
`;

export interface Ecosystem {
  /** In a project with such a file, the places get a private layer. Otherwise they are read-only, which is quicker. */
  files?: RegExp;
  /** Searched for credentials. */
  tools: string;
  /** Downloaded packages. */
  caches: string;
}

export const ECOSYSTEMS: readonly Ecosystem[] = [
  {
    files: /^(package\.json|deno\.jsonc?)$/,
    tools: "$NVM_DIR $VOLTA_HOME $FNM_DIR ~/.nodenv $BUN_INSTALL/bin",
    caches: `~/.npm/_npx $PNPM_HOME $COREPACK_HOME $YARN_CACHE_FOLDER ~/.yarn/berry/cache $BUN_INSTALL/install/cache
      $DENO_DIR $XDG_CACHE_HOME/puppeteer $XDG_CACHE_HOME/Cypress $XDG_CACHE_HOME/node-gyp`,
  },
  {
    files: /^(pyproject\.toml|setup\.py|Pipfile|tox\.ini|requirements.*\.txt|environment\.ya?ml)$/,
    tools: `$PYENV_ROOT $VIRTUAL_ENV $CONDA_PREFIX ~/.conda/envs $MAMBA_ROOT_PREFIX/envs ~/.rye ~/Library/Python
      ~/.local/pipx $XDG_DATA_HOME/pipx $XDG_DATA_HOME/uv/python $XDG_DATA_HOME/uv/tools $UV_PYTHON_INSTALL_DIR
      $UV_PROJECT_ENVIRONMENT $POETRY_HOME`,
    caches: "$WORKON_HOME $POETRY_VIRTUALENVS_PATH $XDG_DATA_HOME/hatch/env $UV_CACHE_DIR",
  },
  { files: /^Cargo\.toml$/, tools: "$RUSTUP_HOME $CARGO_HOME/bin", caches: "$CARGO_HOME/registry $CARGO_HOME/git" },
  { files: /^go\.mod$/, tools: "$GOROOT", caches: "$GOPATH/pkg/mod $GOMODCACHE" },
  {
    files: /^(pom\.xml|gradlew|.*\.gradle(\.kts)?)$/,
    tools: "$JAVA_HOME $MAVEN_HOME $M2_HOME $GRADLE_HOME $SDKMAN_DIR/candidates ~/.jdks ~/.jenv $ANDROID_HOME",
    caches: "~/.m2/repository ~/.m2/wrapper $GRADLE_USER_HOME/caches $GRADLE_USER_HOME/wrapper $GRADLE_USER_HOME/jdks",
  },
  { files: /^CMakeLists\.txt$/, tools: "$XDG_DATA_HOME/cmake* $VCPKG_ROOT", caches: "~/.conan2/p" },
  {
    files: /^(Gemfile|.*\.csproj)$/,
    tools: "~/.rbenv ~/.rvm $DOTNET_ROOT",
    caches: "$XDG_DATA_HOME/gem ~/.nuget/packages",
  },
  { files: /./, tools: "$XDG_STATE_HOME/mise", caches: "" },
  {
    tools: "$ASDF_DIR $ASDF_DATA_DIR $MISE_DATA_DIR ~/.nix-profile $SSL_CERT_FILE $SSL_CERT_DIR $NODE_EXTRA_CA_CERTS",
    caches: "$PLAYWRIGHT_BROWSERS_PATH",
  },
];

/** Places inside the lists above that may hold the user's files, other projects, servers' data, or remote URLs with their passwords. */
export const EXCLUDED = `
  ~ /usr/src /usr/local/src /usr/local/var /opt/homebrew/var $GOPATH/pkg/mod/cache/vcs $GOMODCACHE/cache/vcs
`;

/** What tools look for in the folders above a project. */
export const ABOVE_PROJECT: string[] =
  "node_modules .tool-versions mise.toml .mise.toml .python-version .node-version .nvmrc rust-toolchain.toml".split(
    " ",
  );

const DEFAULTS: Record<string, string> = {
  XDG_CACHE_HOME: "~/.cache ~/Library/Caches",
  XDG_CONFIG_HOME: "~/.config ~/Library/Application?Support",
  XDG_DATA_HOME: "~/.local/share ~/Library/Application?Support",
  XDG_STATE_HOME: "~/.local/state",
  CARGO_HOME: "~/.cargo",
  RUSTUP_HOME: "~/.rustup",
  GOPATH: "~/go",
  GRADLE_USER_HOME: "~/.gradle",
  SDKMAN_DIR: "~/.sdkman",
  PYENV_ROOT: "~/.pyenv",
  MAMBA_ROOT_PREFIX: "~/micromamba $XDG_DATA_HOME/mamba",
  POETRY_HOME: "$XDG_DATA_HOME/pypoetry",
  WORKON_HOME: "~/.virtualenvs $XDG_DATA_HOME/virtualenvs",
  POETRY_VIRTUALENVS_PATH: "$XDG_CACHE_HOME/pypoetry/virtualenvs",
  UV_CACHE_DIR: "$XDG_CACHE_HOME/uv",
  NVM_DIR: "~/.nvm",
  VOLTA_HOME: "~/.volta",
  FNM_DIR: "~/.fnm $XDG_DATA_HOME/fnm",
  PNPM_HOME: "$XDG_DATA_HOME/pnpm ~/Library/pnpm",
  COREPACK_HOME: "$XDG_CACHE_HOME/node/corepack",
  YARN_CACHE_FOLDER: "$XDG_CACHE_HOME/yarn",
  BUN_INSTALL: "~/.bun",
  DENO_DIR: "$XDG_CACHE_HOME/deno",
  PLAYWRIGHT_BROWSERS_PATH: "$XDG_CACHE_HOME/ms-playwright",
  ASDF_DATA_DIR: "~/.asdf",
  MISE_DATA_DIR: "$XDG_DATA_HOME/mise",
};

/** The variables that those lists mention. Commands need them to find the same places. */
export const LOCATION_VARIABLES: string[] = (SETTINGS + JSON.stringify(ECOSYSTEMS)).match(/(?<=\$)\w+/g) ?? [];

/** A folder with `bin` and one of these in it is an installation, rather than someone's project. */
const INSTALLATION_MARKS = "pyvenv.cfg conda-meta include/node lib/modules pkg/tool bin/m2.conf Cellar".split(" ");

/** $HOME may differ from it. A container's user may have no account. */
const ACCOUNT_HOME = orUndefined(() => [os.userInfo().homedir]) ?? [];

/** The paths that a list stands for on this machine, whether or not they exist. */
export function expandPlaces(list: string): string[] {
  const places = (list.match(/\S+/g) ?? []).flatMap((entry) => {
    const [, base = "", rest = ""] = /^([^/]*)(.*)/.exec(entry.replace("?", " ")) ?? [];
    const given = (process.env[base.slice(1)] ?? "").split(":").filter(path.isAbsolute);
    const fixed = { "": ["/"], "~": [os.homedir(), ...ACCOUNT_HOME] }[base];
    const bases = fixed ?? [...given, ...expandPlaces(DEFAULTS[base.slice(1)] ?? "")];
    return bases.map((folder) => path.join(folder, rest));
  });
  return [...new Set(places)].flatMap((place) => {
    if (!place.endsWith("*")) return place;
    const names = listFolder(path.dirname(place)).map(({ name }) => path.join(path.dirname(place), name));
    return names.filter((name) => name.startsWith(place.slice(0, -1)));
  });
}

/** What the programs in a folder on PATH need: their installations, and those of the programs that they link to. */
export function findInstallations(bin: string): string[] {
  const links = listFolder(bin).filter((entry) => entry.isSymbolicLink());
  const targets = links.flatMap(({ name }) => {
    const link = `${bin}/${name}`;
    // Most links are to a neighbour, and reading one is quicker than resolving it.
    const target = fs.readlinkSync(link).includes("/") && fs.existsSync(link) ? fs.realpathSync.native(link) : bin;
    if (target.startsWith("/usr/") || path.dirname(target) === bin || target === bin) return [];
    const owner = /^.*?\/node_modules(?=\/)|^\/opt\/[^/]+/.exec(target)?.[0];
    const folder = path.dirname(target);
    return [link, ...(owner ? [owner] : folder.endsWith("/bin") ? installation(folder) : [])];
  });
  return [...installation(bin), ...targets];
}

function installation(bin: string): string[] {
  const prefix = path.dirname(bin);
  if (path.basename(prefix) === "node_modules") return [prefix];
  // A version manager's folder, or conda's base environment.
  if (["shims", "condabin"].includes(path.basename(bin))) return [bin, prefix];
  if (/^(\/usr)?\/s?bin$/.test(bin)) return [];
  if (path.basename(bin) !== "bin" || ["/", "/usr/local"].includes(prefix)) return [bin];
  const isMarked = INSTALLATION_MARKS.some((mark) => fs.existsSync(path.join(prefix, mark)));
  if (isMarked && path.basename(prefix) !== ".local") return [bin, prefix, ...findBasePython(prefix)];
  // In a home folder, `share` holds the user's own data.
  const isHome = expandPlaces("~ ~/.local").includes(prefix);
  return ["bin", "lib", "lib64", "libexec", "include", isHome ? "bin" : "share"].map((name) => path.join(prefix, name));
}

/** The installation of the Python behind a virtualenv. A project can write that file, so the claim is checked. */
export function findBasePython(virtualenv: string): string[] {
  const bin = readText(path.join(virtualenv, "pyvenv.cfg"))?.match(/^home *= *(\/.*)/m)?.[1];
  const isPython = bin && listFolder(bin).some(({ name }) => /^(python|pypy)[\d.]*$/.test(name));
  return isPython && !fs.existsSync(path.join(bin, "../pyvenv.cfg")) ? installation(path.resolve(bin)) : [];
}

/** The environment that Poetry, Pipenv, virtualenvwrapper or conda keeps outside the project in `folder`. */
export function findExternalEnvironment(folder: string): string | undefined {
  const children = (list: string): string[] =>
    expandPlaces(list).flatMap((parent) => listFolder(parent).map(({ name }) => path.join(parent, name)));
  const read = (file: string): string => (fs.existsSync(file) && fs.statSync(file).isFile() && readText(file)) || "";
  const hash = createHash("sha256").update(realLocation(folder)).digest("base64url").slice(0, 8);
  const poetry = children("$POETRY_VIRTUALENVS_PATH").filter((environment) => environment.includes(`-${hash}-py`));
  // With several Python versions, envs.toml names the one in use.
  const chosen = poetry.find((environment) => {
    const [, name, minor] = /([^/]+)-py([\d.]+)$/.exec(environment) ?? [];
    return read(path.join(environment, "../envs.toml")).includes(`${name}]\nminor = "${minor}"`);
  });
  const pipenv = children("$WORKON_HOME").find((environment) => read(`${environment}/.project`).trim() === folder);
  const condaFile = read(`${folder}/environment.yml`) || read(`${folder}/environment.yaml`);
  const condaName = /^name:\s*["']?([\w.-]+)/m.exec(condaFile)?.[1];
  const condaAll = condaName ? expandPlaces("~/.conda/environments.txt").flatMap((file) => read(file).split("\n")) : [];
  const conda = condaAll.find((environment) => path.basename(environment) === condaName && fs.existsSync(environment));
  return chosen ?? poetry.at(-1) ?? pipenv ?? conda;
}
