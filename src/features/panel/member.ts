import type { ModelIdentity } from "../../core/chat.ts";
import { explain } from "../../core/errors.ts";
import type { Debater } from "../../review/debate.ts";
import type { Seat } from "../../review/seats.ts";
import { type Speaker, startConversation } from "../../run/converse.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import { outcomeOf, type RunContext, recordRun } from "../../run/record.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** A seat while the panel sits: one read-only conversation, in a run of its own. */
export interface PanelMember extends Debater {
  /** Who really answered. */
  models(): ModelIdentity[];
  /** Ends the seat's run. */
  rise(): Promise<void>;
}

export function sit(
  run: RunContext,
  workspace: Workspace,
  { seat, lane, stance }: Seat,
  part: Speaker,
): Promise<PanelMember> {
  return new Promise((seated, reject) => {
    const recorded = recordRun(run, run, { kind: "seat", task: seat }, async (child) => {
      const conversation = startConversation(child, workspace, { ...part, lane, access: "read" });
      let outcome: RunOutcome = { status: "answered", reason: `${seat} answered.` };
      async function say(text: string): Promise<string> {
        try {
          const ending = await conversation.send(text);
          if (!("summary" in ending)) throw new Error(`It gave no answer${"why" in ending ? `: ${ending.why}` : ""}.`);
          run.emit({ type: "note", text: `  ${seat} answered` });
          return ending.summary;
        } catch (error) {
          outcome = outcomeOf(error);
          run.emit({ type: "warning", text: `${seat}: ${explain(error)}` });
          throw error;
        }
      }
      await new Promise<void>((release) => {
        const rise = async (): Promise<void> => {
          release();
          await recorded;
        };
        seated({ name: seat, stance, models: () => conversation.models, say, rise });
      });
      await conversation.close();
      return outcome;
    });
    recorded.then(({ reason }) => reject(new Error(reason)), reject);
  });
}
