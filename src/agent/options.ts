import type { Model, Sampling } from "../core/chat.ts";
import type { Site } from "../core/site.ts";
import type { ToolPolicy } from "../tools/toolbox.ts";
import type { Mode } from "./mode.ts";

export interface ConversationOptions extends ToolPolicy {
  model: Model;
  /** Found out and remembered when unset. */
  edits?: Mode;
  /** The role's own few sentences. How to use tools, or to write edits, is added. */
  system: string;
  site: Site;
  scope?: string[];
  /** The files that the first message shows, likeliest first. */
  focus?: string[];
  sampling?: Sampling;
  /** The message asks for one function as text, and `system` needs nothing added. */
  codeOnly?: boolean;
  /** The message asks for code without docstrings, so in a code fence neither they nor type annotations are edits. */
  keepDocumentation?: boolean;
  /** The workspace's state. Asked for only when a call repeats, and around commands under `stopOnEdit`. */
  tree(): Promise<string>;
  /** What the user has said since it was last asked. */
  inbox?(): string[];
  signal: AbortSignal;
}
