import type { Model, ModelIdentity } from "../../core/chat.ts";
import { PawlError } from "../../core/errors.ts";
import type { Terms } from "../../gates/gate.ts";
import { independence } from "../../models/identity.ts";
import { reviewerStanding } from "../../panel/standing.ts";

const WHY = "a model that cannot call tools is not asked about its own work until it has passed `pawl calibrate`";

/**
 * For work by a model that cannot call tools. Such a model objects to right and wrong code alike, and then spoils the
 * right code to meet its own objection. So where starting tests will decide, its self-review gives no verdict.
 */
export function withoutSelfReview(terms: Terms, authors: ModelIdentity[]): Terms {
  if (terms.targets.length === 0) return terms;
  const unlessAuthor = (model: Model): Model => ({
    facts: (signal) => model.facts(signal),
    async chat(request) {
      const { identity } = await model.facts(request.signal);
      if (independence(authors, [identity]) === "self" && reviewerStanding(identity) !== "passed")
        throw new PawlError(WHY);
      return model.chat(request);
    },
  });
  return {
    ...terms,
    model: (lane) => (lane.name === "reviewer" ? unlessAuthor(terms.model(lane)) : terms.model(lane)),
  };
}
