import path from "node:path";
import { TOOLCHAIN_VARIABLES } from "./host.ts";

const PASSED = new Set([
  ...["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TZ", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE"],
  ...["CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH", "SDKROOT", "DEVELOPER_DIR"],
  ...["CARGO_HOME", "RUSTUP_TOOLCHAIN", "RUSTFLAGS", "GOPATH", "GOFLAGS", "GOTOOLCHAIN", "CGO_ENABLED"],
  ...["PYENV_VERSION", "PYTHONPATH", "NODE_PATH"],
  ...TOOLCHAIN_VARIABLES,
]);

const UNATTENDED = {
  CI: "true",
  PAGER: "cat",
  EDITOR: "false",
  GIT_TERMINAL_PROMPT: "0",
  // Python takes a file with the same size and second for unchanged.
  PYTHONDONTWRITEBYTECODE: "1",
  npm_config_update_notifier: "false",
  // Dependencies are read-only, so tools must use them as they are.
  UV_NO_SYNC: "1",
  pnpm_config_verify_deps_before_run: "false",
  COREPACK_ENABLE_AUTO_PIN: "0",
  // Without its settings, Maven would disown what it fetched from a mirror.
  MAVEN_OPTS: "-Daether.enhancedLocalRepository.trackingFilename=untracked",
};

/** So that tools use their caches, or fail at once, instead of retrying. */
const OFFLINE = {
  CARGO_NET_OFFLINE: "true",
  GOPROXY: "off",
  MAVEN_ARGS: "--offline",
  PIP_NO_INDEX: "1",
  UV_OFFLINE: "1",
  npm_config_offline: "true",
  COREPACK_ENABLE_NETWORK: "0",
};

export interface EnvironmentOptions {
  /** Names of more variables to pass on. They win over Pawl's own values. */
  granted: readonly string[];
  network: boolean;
  temp: string;
  /** For what is known by its files' times, and so must stay with those files. */
  builds: string;
  /** For what is known by its content. */
  cache: string;
}

/** A command's variables: a list of harmless ones, never the rest of the user's. */
export function commandEnvironment(options: EnvironmentOptions): Record<string, string> {
  const { granted, network, temp, builds, cache } = options;
  const home = process.env.HOME ?? "/";
  return {
    // Corepack would otherwise look for its package managers in the cache below.
    COREPACK_HOME: path.join(process.env.XDG_CACHE_HOME ?? path.join(home, ".cache"), "node/corepack"),
    ...inherited([...PASSED]),
    ...UNATTENDED,
    ...(network ? {} : OFFLINE),
    TMPDIR: temp,
    XDG_CACHE_HOME: builds,
    CARGO_TARGET_DIR: path.join(builds, "cargo"),
    npm_config_cache: path.join(builds, "npm"),
    GOCACHE: path.join(cache, "go"),
    ...inherited(granted),
  };
}

function inherited(names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}
