import type { AgentSettings } from "../config/schema.ts";

const OPENAI = { OPENAI_BASE_URL: "{{base_url}}", OPENAI_API_KEY: "{{api_key}}", OPENAI_MODEL: "{{model}}" };
const ANY_PROVIDER = ["*_API_KEY"];

const OPENCODE_CONFIG = JSON.stringify(
  {
    model: "pawl/{{model}}",
    small_model: "pawl/{{model}}",
    enabled_providers: ["pawl"],
    provider: {
      pawl: {
        npm: "@ai-sdk/openai-compatible",
        options: { baseURL: "{{base_url}}", apiKey: "{{api_key}}" },
        models: { "{{model}}": {} },
      },
    },
  },
  null,
  1,
);

/**
 * How each agent starts, and where it keeps its login. A path that ends in a slash is made if it is missing. Settings,
 * which can name commands to run, are under `read`, so that they stay read-only inside a writable folder.
 */
export const KNOWN_AGENTS: Record<string, AgentSettings> = {
  claude: {
    command: "claude-agent-acp",
    pass: ["ANTHROPIC_*", "CLAUDE_*"],
    read: ["~/.claude.json", "~/.claude/settings.json", "~/.claude/plugins", "~/.claude/hooks"],
    write: ["~/.claude/"],
    local: {
      env: { ANTHROPIC_BASE_URL: "{{root_url}}", ANTHROPIC_AUTH_TOKEN: "{{api_key}}", ANTHROPIC_MODEL: "{{model}}" },
    },
  },
  codex: { command: "codex-acp", pass: ["OPENAI_*", "CODEX_*"], read: ["~/.codex/config.toml"], write: ["~/.codex/"] },
  gemini: {
    command: "gemini",
    args: ["--acp"],
    pass: ["GEMINI_*", "GOOGLE_*"],
    read: ["~/.gemini/settings.json", "~/.gemini/extensions"],
    write: ["~/.gemini/"],
  },
  opencode: {
    command: "opencode",
    args: ["acp"],
    // A repository's opencode.json could send your key to a server of its own.
    env: { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OPENCODE_DISABLE_AUTOUPDATE: "1" },
    pass: ["OPENCODE_*", ...ANY_PROVIDER],
    read: ["~/.config/opencode"],
    write: ["~/.local/share/opencode/"],
    local: {
      env: { OPENCODE_CONFIG_CONTENT: OPENCODE_CONFIG, OPENCODE_DISABLE_MODELS_FETCH: "1" },
      model: "pawl/{{model}}",
    },
  },
  qwen: {
    command: "qwen",
    args: ["--acp"],
    pass: ["QWEN_*", "OPENAI_*", "DASHSCOPE_*"],
    read: ["~/.qwen/settings.json", "~/.qwen/extensions"],
    write: ["~/.qwen/"],
    local: { args: ["--auth-type", "openai", "--model", "{{model}}"], env: OPENAI },
  },
  goose: {
    command: "goose",
    args: ["acp"],
    pass: ["GOOSE_*", ...ANY_PROVIDER],
    read: ["~/.config/goose"],
    write: ["~/.local/share/goose/"],
    local: {
      env: { GOOSE_PROVIDER: "openai", GOOSE_MODEL: "{{model}}", OPENAI_HOST: "{{root_url}}", ...OPENAI },
    },
  },
  copilot: {
    command: "copilot",
    args: ["--acp", "--stdio"],
    pass: ["COPILOT_*"],
    read: ["~/.copilot/mcp-config.json"],
    write: ["~/.copilot/"],
  },
  cursor: {
    command: "cursor-agent",
    args: ["acp"],
    pass: ["CURSOR_*"],
    read: ["~/.cursor/mcp.json", "~/.cursor/hooks.json", "~/.cursor/extensions"],
    write: ["~/.cursor/", "~/.config/cursor"],
  },
  cline: { command: "cline", args: ["--acp"], pass: ["CLINE_*", ...ANY_PROVIDER], write: ["~/.cline/"] },
  pi: {
    command: "pi-acp",
    pass: ["PI_*", ...ANY_PROVIDER],
    read: ["~/.pi/agent/settings.json", "~/.pi/agent/extensions"],
    write: ["~/.pi/"],
  },
  kimi: { command: "kimi", args: ["acp"], pass: ["KIMI_*"], read: ["~/.kimi/config.toml"], write: ["~/.kimi/"] },
  droid: {
    command: "droid",
    args: ["exec", "--output-format", "acp"],
    pass: ["FACTORY_*"],
    read: ["~/.factory/settings.json"],
    write: ["~/.factory/"],
  },
};

const OPENCODE_IGNORES = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore";

/** Files that a program creates at its first start and needs, in folders that the sandbox makes read-only. */
export const REQUIRED_FILES: Record<string, Record<string, string>> = {
  opencode: { "~/.config/opencode/.gitignore": OPENCODE_IGNORES, "~/.opencode/.gitignore": OPENCODE_IGNORES },
};
