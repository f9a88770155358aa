// How each agent is set up for a local model and run unattended, with telemetry and update checks off.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { type Task, writeFiles } from "./tasks.ts";

export interface Setting {
  /** The server's origin, without `/v1`. */
  url: string;
  model: string;
  window: number;
  /** Whether the server can offer tools to the model. */
  tools: boolean;
  seconds: number;
  task: Omit<Task, "files">;
}

interface Launch {
  args: string[];
  env: Record<string, string>;
  /** Files in its home folder. */
  home?: Record<string, string>;
}

/** "whole" is the edit format that aider advises for weak models. The task names the file, so it needs no map. */
const AIDER_ENV = {
  AIDER_EDIT_FORMAT: "whole",
  AIDER_MAP_TOKENS: "0",
  AIDER_ANALYTICS: "false",
  AIDER_CHECK_UPDATE: "false",
  AIDER_SHOW_RELEASE_NOTES: "false",
  AIDER_SHOW_MODEL_WARNINGS: "false",
  AIDER_DETECT_URLS: "false",
  AIDER_GITIGNORE: "false",
  LITELLM_LOCAL_MODEL_COST_MAP: "True",
};

const aiderHome = ({ model, window }: Setting): Launch["home"] => ({
  ".aider.model.metadata.json": JSON.stringify({
    [`openai/${model}`]: { max_input_tokens: window, litellm_provider: "openai", mode: "chat" },
  }),
});

export const AGENTS = {
  pawl: ({ url, model, seconds, task }) => ({
    args: ["run", ...(task.text ? [task.text] : []), "--max-seconds", `${seconds}`],
    env: { PAWL_BASE_URL: `${url}/v1`, PAWL_MODEL: model },
  }),
  aider: (setting) => {
    const { url, model, task } = setting;
    const flags = ["--auto-test", "--no-auto-commits", "--yes-always", "--no-pretty"];
    return {
      args: ["--model", `openai/${model}`, "--test-cmd", task.test, ...flags, "--message", task.text, task.source],
      env: { ...AIDER_ENV, OPENAI_API_BASE: `${url}/v1`, OPENAI_API_KEY: "none" },
      home: aiderHome(setting),
    };
  },
  pi: ({ url, model, window, task }) => ({
    args: ["--provider", "local", "--model", model, "--no-session", "--print", task.text],
    env: { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" },
    home: {
      ".pi/agent/models.json": JSON.stringify({
        providers: {
          local: {
            baseUrl: `${url}/v1`,
            api: "openai-completions",
            apiKey: "none",
            models: [{ id: model, contextWindow: window, maxTokens: window / 4 }],
          },
        },
      }),
      ".pi/agent/settings.json": JSON.stringify({
        compaction: { reserveTokens: window / 4, keepRecentTokens: window / 4 },
      }),
    },
  }),
  // Its own loop needs tool calls. For a model without them its manual prescribes the aider backend, found on the PATH.
  pxx: (setting) => {
    const { url, model, tools, seconds, task } = setting;
    const verb = tools ? ["loop"] : ["run", "--backend", "aider"];
    const lane = { PXX_PROVIDER: "openai-compatible", PXX_BASE_URL: url, PXX_MODEL: model };
    return {
      args: [...verb, "--message", task.text, "--budget-seconds", `${seconds}`, "--no-memory"],
      env: { ...AIDER_ENV, ...lane, PXX_TEST_COMMAND: task.test },
      home: aiderHome(setting),
    };
  },
} satisfies Record<string, (setting: Setting) => Launch>;

export type AgentName = keyof typeof AGENTS;

export interface Agent {
  name: AgentName;
  command: string[];
}

/** For `parseArgs`: each agent is named by a flag that gives its command. */
export const AGENT_FLAGS = {
  pawl: { type: "string" },
  aider: { type: "string" },
  pi: { type: "string" },
  pxx: { type: "string" },
} as const;

export function chosenAgents(flags: Partial<Record<AgentName, string>>): Agent[] {
  return (Object.keys(AGENTS) as AgentName[]).flatMap((name) => {
    const command = flags[name]?.split(" ").map((word) => (word.includes("/") ? path.resolve(word) : word));
    return command ? [{ name, command }] : [];
  });
}

/** Nothing of the real user's reaches an agent but the PATH. */
export function homeAt(home: string): NodeJS.ProcessEnv {
  writeFiles(home, { ".gitconfig": "[user]\nname = Bench\nemail = bench@example.invalid\n" });
  return { PATH: process.env.PATH, HOME: home, LANG: "C.UTF-8" };
}

export interface Ended {
  /** Null when the time limit ended it. */
  code: number | null;
  seconds: number;
}

/** Runs an agent in `project` until it ends or its time is up. What it prints goes to `log`. */
export async function launch(
  { name, command }: Agent,
  setting: Setting,
  places: { project: string; home: string; log: string },
): Promise<Ended> {
  const { args, env, home = {} }: Launch = AGENTS[name](setting);
  writeFiles(places.home, home);
  const log = fs.openSync(places.log, "w");
  const options = { cwd: places.project, env: { ...homeAt(places.home), ...env }, detached: true };
  const [program = "", ...first] = command;
  const began = performance.now();
  const child = spawn(program, [...first, ...args], { ...options, stdio: ["ignore", log, log] });
  const endGroup = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // It left nothing running.
    }
  };
  const timer = setTimeout(endGroup, setting.seconds * 1000);
  const [code] = await once(child, "exit");
  const seconds = (performance.now() - began) / 1000;
  clearTimeout(timer);
  endGroup();
  fs.closeSync(log);
  return { code, seconds };
}
