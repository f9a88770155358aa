import fs from "node:fs";
import path from "node:path";
import { stringify } from "smol-toml";
import { REPOSITORY_CONFIG, userConfigFile } from "../../config/load.ts";
import { budgetsSchema, type LaneSettings } from "../../config/schema.ts";
import { errorCode, PawlError } from "../../core/errors.ts";
import { packageFile } from "../../core/package.ts";
import { resolveWithin } from "../../os/paths.ts";
import { type Caller, openProject, withModels } from "../../run/project.ts";
import { withTestRunner } from "../../run/workspaces.ts";
import { openRepository } from "../../workspace/repository.ts";

export interface Initialised {
  files: { path: string; written: boolean }[];
}

const SKILL_FOLDERS = [".agents/skills", ".claude/skills"];

/** Writes the repository's config and the user's, from what is found. Neither is ever overwritten. */
export async function initialise(caller: Caller): Promise<Initialised> {
  // Nothing is run, so no sandbox is needed.
  const opened = await openProject(caller, { sandbox: { backend: "none" } });
  const project = { ...opened, repository: { ...opened.repository, subdir: "" } };
  const { root } = project.repository;
  const start = await project.store.snapshot();
  const { suite, checks } = await withTestRunner(project, caller, start, async (runner) => runner);
  const lint = checks.map((check) => check.command);
  // Finding no model is no reason to fail, or to download one.
  const found = await withModels(project, { ...caller, confirm: async () => false }).catch(() => project);
  const shared = create(path.join(root, REPOSITORY_CONFIG), repositoryConfig(suite?.command, lint));
  const personal = create(userConfigFile(), userConfig(found.config.lanes.author ?? {}));
  return { files: [shared, personal] };
}

/** Copies Pawl's skills to where other agents look for them. A file that is there already is left alone. */
export async function installSkills({ cwd }: Caller): Promise<Initialised> {
  const { root } = await openRepository(cwd);
  const copies = SKILL_FOLDERS.flatMap((folder) =>
    fs.readdirSync(packageFile("prompts/skills")).map((name) => ({
      file: path.join(root, folder, name, "SKILL.md"),
      text: fs.readFileSync(packageFile("prompts/skills", name, "SKILL.md"), "utf8"),
    })),
  );
  const stray = copies.find(({ file }) => !resolveWithin(root, path.dirname(file)));
  if (stray)
    throw new PawlError(`${stray.file} would lie outside the repository.`, "Remove the link that leads there.");
  return { files: copies.map(({ file, text }) => create(file, text)) };
}

function create(file: string, text: string): Initialised["files"][number] {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  try {
    fs.writeFileSync(file, text, { flag: "wx" });
    return { path: file, written: true };
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
    return { path: file, written: false };
  }
}

/** The setting if a value was found, and otherwise an example of it as a comment. */
function setting(key: string, value: unknown, example: unknown): string {
  return `${value === undefined ? "# " : ""}${stringify({ [key]: value ?? example }).trim()}`;
}

function repositoryConfig(test: string | undefined, lint: string[]): string {
  const budgets = Object.entries(budgetsSchema.parse({})).map(([key, value]) => setting(key, undefined, value));
  return `# Pawl's settings for this repository. Models and the sandbox are set in each user's own config.

# The command that runs every test.
${setting("test", test, "npm test")}

# Lint and type check commands. Only new findings count against a change.
${setting("lint", lint.length > 0 ? lint : undefined, ["npm run lint"])}

# Folders or globs to which a change must keep.
# scope = ["src", "test"]

# Tests that fail for reasons of their own, and are no target unless named.
# known_failing = ["test/network.test.js"]

# The defaults. A repository may only tighten them.
[budgets]
${budgets.join("\n")}
`;
}

function userConfig({ model, base_url }: LaneSettings): string {
  return `# Your own settings for Pawl. With no lane here, it uses a model server that runs on this machine.

[lanes.author]
${setting("model", model, "qwen3-coder:30b")}
${setting("base_url", base_url, "http://127.0.0.1:11434")}
# api_key_env = "MY_API_KEY"

# A reviewer of another family can approve changes that no test proves.
[lanes.reviewer]
# model = "devstral"

# Commands and tests have no network, and see none of your files or keys, unless granted here.
[sandbox]
# network = true
# read = ["~/datasets"]
# env = ["DATABASE_URL"]
`;
}
