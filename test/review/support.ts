import { onTestFinished } from "vitest";
import { connect } from "../../src/models/connect.ts";
import { REVIEWER, scriptedModel } from "../support/model.ts";

/** A reviewer on a real socket that plays `script`. */
export async function reviewer(script, lane = {}) {
  const server = await scriptedModel({ reviewer: script });
  onTestFinished(server.close);
  const settings = { name: "reviewer", model: REVIEWER, base_url: server.url, fallback: [], ...lane };
  return { model: connect(settings, { emit() {} }), requests: server.requests };
}
