import fs from "node:fs";
import path from "node:path";
import { readText } from "../files.ts";
import { expandPlaces, LOCATION_VARIABLES } from "./toolchains.ts";

type Variables = Record<string, string>;

const PASSED = `
  PATH HOME USER LOGNAME SHELL TZ LANG LANGUAGE LC_ALL LC_CTYPE
  CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR
  CMAKE_PREFIX_PATH CMAKE_GENERATOR RUSTUP_TOOLCHAIN RUSTFLAGS GOFLAGS GOTOOLCHAIN CGO_ENABLED
  PYENV_VERSION PYTHONPATH CONDA_DEFAULT_ENV CONDA_EXE UV_PYTHON PIPENV_VENV_IN_PROJECT POETRY_VIRTUALENVS_IN_PROJECT
  NODE_PATH NVM_BIN ASDF_NODEJS_VERSION ASDF_PYTHON_VERSION MISE_ENV MISE_TRUSTED_CONFIG_PATHS
`.split(/\s+/);

const UNATTENDED = {
  CI: "true",
  PAGER: "cat",
  EDITOR: "false",
  GIT_TERMINAL_PROMPT: "0",
  // Python would reuse the bytecode of a file that was rewritten at the same size within a second.
  PYTHONDONTWRITEBYTECODE: "1",
  npm_config_update_notifier: "false",
  COREPACK_ENABLE_AUTO_PIN: "0",
  // Without its settings, Maven would reject the packages that it fetched from a mirror.
  MAVEN_OPTS: "-Daether.enhancedLocalRepository.trackingFilename=untracked",
};

/** Tools use the dependencies as they are installed, and do not try to update them first. */
export const NO_SYNC = { UV_NO_SYNC: "1", pnpm_config_verify_deps_before_run: "false" };

/** Tools use their caches, or fail at once, instead of retrying. */
const OFFLINE = {
  CARGO_NET_OFFLINE: "true",
  GOPROXY: "off",
  MAVEN_ARGS: "--offline",
  PIP_NO_INDEX: "1",
  UV_OFFLINE: "1",
  npm_config_offline: "true",
  COREPACK_ENABLE_NETWORK: "0",
  YARN_ENABLE_NETWORK: "0",
  MISE_OFFLINE: "1",
};

const REGISTRY_FILES = `
  ~/.npmrc /etc/npmrc ~/.yarnrc ~/.yarnrc.yml ~/.bunfig.toml $XDG_CONFIG_HOME/pnpm ~/.netrc /etc/pip.conf ~/.pip/pip.conf
  $XDG_CONFIG_HOME/pip /etc/uv $XDG_CONFIG_HOME/uv $XDG_CONFIG_HOME/pypoetry $XDG_CONFIG_HOME/go/env
  $CARGO_HOME/config* $CARGO_HOME/credentials*
`;
const REGISTRY_VARIABLE =
  /^(npm|pnpm|yarn|bun|corepack|pip|uv|poetry|cargo_(registr|http|net)\w*)_|^GO(PROXY|PRIVATE|NO\w+|SUMDB|INSECURE)$|_(proxy|ca_bundle)$/i;
/** What `npm run` sets for the script that it starts, which may be Pawl. */
const NPM_SCRIPT_VARIABLE = /^npm_(?!config_|token)|^npm_config_(\w*prefix|cache|user_agent)$/i;

/** A command's variables: harmless ones of the user's, then Pawl's and `own`, then those that the user granted. */
export function commandEnvironment(grants: { env: string[]; network: boolean }, own: Variables): Variables {
  const passed = inherit([...PASSED, ...LOCATION_VARIABLES]);
  return { ...passed, ...UNATTENDED, ...(grants.network ? {} : OFFLINE), ...own, ...inherit(grants.env) };
}

/** The files and variables with which the user's package managers reach their registries, credentials included. */
export function registryGrants(): { read: string[]; env: string[] } {
  const names = Object.keys(process.env).filter(
    (name) => REGISTRY_VARIABLE.test(name) && !NPM_SCRIPT_VARIABLE.test(name),
  );
  // Such a variable may name a certificate, a settings file or a folder of wheels.
  const named = Object.values(inherit(names)).filter(path.isAbsolute);
  const read = [...expandPlaces(REGISTRY_FILES), ...named].filter(fs.existsSync);
  const texts = read.filter((file) => /(npmrc|yarnrc\.yml)$/.test(file)).map(readText);
  return { read, env: [...names, ...(texts.join("").match(/(?<=\$\{)\w+/g) ?? [])] };
}

function inherit(names: readonly string[]): Variables {
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}
