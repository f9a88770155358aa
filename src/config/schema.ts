// Every setting, with its default. `pawl schema` prints the descriptions.
import * as z from "zod";

/** Of a lane, an agent, a panel, a pipeline or an extension. */
const name = z.string().regex(/^[a-z][a-z0-9_-]*$/);
const dollars = z.number().nonnegative();
const words = z.array(z.string().min(1));
const count = z.int().positive();

const variables = z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string());

const agentSchema = z
  .strictObject({
    command: z.string().min(1).describe("A program on PATH, or its absolute path. No shell reads it."),
    args: z.array(z.string()),
    env: variables.describe("Variables to set."),
    pass: words.describe("Variables of yours that it is given, by name or glob."),
    read: words.describe("More paths that it may read."),
    write: words.describe("More paths that it may write, such as where it keeps its login."),
    local: z
      .strictObject({ args: z.array(z.string()), env: variables, model: z.string() })
      .partial()
      .describe("What points it at a lane's server, with {{base_url}}, {{root_url}}, {{model}} and {{api_key}}."),
    start_seconds: z.number().positive().max(3600).describe("How long it may take to open a session."),
  })
  .partial();

export const STRATEGIES = ["all", "unanimous", "majority", "weighted", "plurality", "counterweights", "rank"] as const;

/** Rank sends every answer to every seat, so its cost grows with the square of this. */
export const MAX_SEATS = 24;

export const seatSchema = z.strictObject({
  seat: z.string().min(1).describe("A lane, an agent or a model."),
  role: z.string().optional(),
  weight: z.number().positive().default(1),
  stance: z.string().optional().describe("A position that this seat argues from."),
});

const savedPanelSchema = z.strictObject({
  seats: z
    .array(z.union([z.string().min(1), seatSchema]))
    .min(1)
    .max(MAX_SEATS),
  strategy: z.enum(STRATEGIES).optional(),
  quorum: count.optional(),
  discount_families: z.boolean().optional(),
});

const pipelineSchema = z.strictObject({
  roles: words.min(1).describe("Roles that write run in this order, and the others review."),
  gates: words.default([]).describe("Gates that must pass, even those that would only advise or not apply."),
});

const mcpServerSchema = z.strictObject({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
  access: z.enum(["read", "exec", "write"]).optional().describe("What a role needs to be offered its tools."),
});

const hookSchema = z.strictObject({
  command: z.string().min(1).describe("Reads the call as JSON. Any exit but 0 denies it, with the output as reason."),
  tools: words.optional().describe("The tools that it sees. All when unset."),
  seconds: z.number().positive().max(3600).default(30),
});

/** Pawl could not read the reply, or would lose the conversation, if a lane's `body` replaced one of these. */
const RESERVED_FIELDS = ["model", "messages", "input", "tools", "stream"];
const bodySchema = z
  .record(z.string(), z.json())
  .refine((body) => !RESERVED_FIELDS.some((key) => key in body), `may not set ${RESERVED_FIELDS.join(", ")}`);
const headersSchema = z.record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/, "must be one line of ASCII"));

const laneSchema = z
  .strictObject({
    provider: z.enum(["openai", "ollama", "embedded"]).describe("Found from the server when unset."),
    model: z.string().min(1),
    base_url: z.url({ protocol: /^https?$/ }),
    api_key: z.string(),
    api_key_env: z.string().describe("The variable that holds the key."),
    family: z.string().describe("Read from the model's name when unset."),
    window: z.int().min(1024).describe("The context window in tokens. Asked of the server when unset."),
    slots: count.describe("How many requests may run at once. Asked of the server when unset."),
    edits: z.enum(["tools", "text"]).describe("How the model makes edits. Found out and remembered when unset."),
    temperature: z.number().min(0).max(2).describe("The model's own when unset. A reviewer is always greedy."),
    body: bodySchema.describe("More fields for each request."),
    headers: headersSchema.describe("More HTTP headers for each request."),
    price: z
      .strictObject({ input: dollars, cached: dollars.optional(), output: dollars })
      .describe("US dollars for a million tokens."),
    fallback: words.describe("Lanes to try in order when this one is down."),
    escalate: z.string().describe("A stronger lane that takes over when this one is stuck."),
    agent: z.string().min(1).describe("An ACP agent that does this lane's work. `model` is then the agent's."),
    effort: z
      .string()
      .toLowerCase()
      .regex(/^[\w -]+$/, "must be a word such as low")
      .describe("How hard the model or agent thinks, such as none, low or high."),
  })
  .partial();

export const budgetsSchema = z.strictObject({
  rounds: count.default(12).describe("Times that the gates may judge an attempt."),
  turns: count.default(120).describe("Model requests."),
  tokens: count.default(2_000_000),
  cost: z.number().positive().default(5).describe("US dollars, where a price is known."),
  seconds: z.number().positive().max(2_000_000).default(3600),
  diff_lines: count.default(2000).describe("Lines added and removed."),
});

const port = z.int().min(1024, "a port below 1024 needs sandbox.network").max(65_535);

export const sandboxSchema = z.strictObject({
  backend: z.enum(["auto", "bubblewrap", "unshare", "seatbelt", "none"]).default("auto"),
  network: z.boolean().default(false),
  install: z.boolean().default(false).describe("Install new packages that the task does not name."),
  read: words.default([]).describe("More paths that commands may read."),
  write: words.default([]).describe("More paths that commands may write."),
  env: words.default([]).describe("More variables that commands are given."),
  ports: z.array(port).default([]).describe("Ports of this machine that commands may connect to."),
  memory_mb: count
    .optional()
    .describe("For one command's processes together. Three quarters of the machine's if unset."),
  processes: count.default(2048).describe("The most that one command may have at once."),
  disk_mb: count.optional().describe("For one workspace. 32 GB, or nine tenths of the free space, if unset."),
});

const memorySchema = z.strictObject({
  limit: z.int().min(0).max(50).default(20).describe("The most entries in a first request; 0 for none."),
  tokens: count.default(600).describe("The most tokens that they may take."),
  successes: z.boolean().default(false).describe("Also remember runs that went right the first time."),
});

export const configSchema = z.strictObject({
  test: z.string().min(1).optional().describe("The test command. Detected when unset."),
  setup: z.string().optional().describe("The build that the tests need. Detected when unset; empty for none."),
  junit: z.string().min(1).optional().describe("A path or glob of the JUnit XML that the test command writes."),
  lint: z.union([z.string(), words]).optional().describe("Lint and type check commands. Detected when unset."),
  scope: words.default([]).describe("Folders or globs to which a change must keep."),
  known_failing: words.default([]).describe("Tests or test files that are no target unless named."),
  private_terms: words.default([]).describe("Words that no change may add."),
  attempts: count.max(64).default(1).describe("Tries from the same first request, chosen by the gates."),
  budgets: budgetsSchema.prefault({}),
  sandbox: sandboxSchema.prefault({}),
  projects: z
    .record(z.string(), z.strictObject({ sandbox: sandboxSchema.optional() }))
    .optional()
    .describe("Sandbox settings for single projects, by the path of their root."),
  services: z
    .array(z.strictObject({ command: z.string().min(1), port }))
    .default([])
    .describe("Servers that the tests need. They run in the sandbox."),
  lanes: z.record(name, laneSchema).default({}),
  instructions: z.string().max(8000).optional().describe("Added to the author's first request."),
  memory: memorySchema.prefault({}),
  jobs: count.max(64).optional().describe("A goal's tasks at once. The author's slots, up to 4, when unset."),
  on_end: z.string().min(1).optional().describe("A shell command that is called when a run ends."),
  on_wait: z.string().min(1).optional().describe("A shell command that is called as soon as something waits for you."),
  pipelines: z.record(name, pipelineSchema).default({}),
  mcp: z.record(name, mcpServerSchema).default({}),
  hooks: z.array(hookSchema).default([]),
  panels: z.record(name, savedPanelSchema).default({}),
  trusted_folders: words.default([]).describe("Where callers of `pawl serve` may write."),
  agents: z.record(name, agentSchema).default({}).describe("Your own ACP agents, and changes to the known ones."),
});

export type AgentSettings = z.output<typeof agentSchema>;
export type Strategy = (typeof STRATEGIES)[number];
export type SeatSettings = z.output<typeof seatSchema>;
export type SavedPanel = z.output<typeof savedPanelSchema>;
export type McpServer = z.output<typeof mcpServerSchema>;
export type Hook = z.output<typeof hookSchema>;
export type Config = z.output<typeof configSchema>;
export type Budgets = Config["budgets"];
export type SandboxSettings = Config["sandbox"];
export type LaneSettings = z.output<typeof laneSchema>;
