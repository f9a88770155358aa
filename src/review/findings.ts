import * as z from "zod";
import type { DiffRow, Excerpt } from "./excerpts.ts";
import { QuoteSource, quotedLines } from "./grounding.ts";

const oneOf = <const Words extends readonly [string, ...string[]]>(words: Words): z.ZodType<Words[number]> =>
  z.preprocess((word) => (typeof word === "string" ? word.trim().toLowerCase() : word), z.enum(words));

const claimSchema = z.object({
  severity: oneOf(["high", "medium", "low"]),
  path: z.string().meta({ maxLength: 200 }),
  // Only a hint: the quote says where a finding is.
  line: z.preprocess((line) => Number.parseInt(String(line), 10) || 0, z.number().meta({ type: "integer" })),
  quote: z.string().meta({ maxLength: 200 }),
  problem: z.string().meta({ maxLength: 300 }),
});

/** The reviewer's reply. The prompt's description, the server's constraint and the parser all come from it. */
export const opinionSchema = z.object({
  // First, because a small model that starts with the list fills it with nonsense before it approves.
  verdict: oneOf(["approve", "revise"]),
  findings: z.array(claimSchema).meta({ maxItems: 3 }),
});

export type Opinion = z.output<typeof opinionSchema>;
export type ReportedFinding = z.output<typeof claimSchema>;

/** A claim at the place where its quote really is. Its lines are 0 if it quotes the task. */
export interface Finding extends ReportedFinding {
  endLine: number;
}

export const blocks = (claim: ReportedFinding): boolean => claim.severity !== "low";

export const placeOf = ({ path, line }: Finding): string => (line > 0 ? `${path}:${line}` : path);

/** The claims that quote one of the files or the task, and say something of their own about it. */
export function ground(claims: readonly ReportedFinding[], excerpts: readonly Excerpt[], task: string): Finding[] {
  if (claims.length === 0) return [];
  const taskSource = new QuoteSource([task]);
  const material = [taskSource, ...excerpts.map(({ rows }) => sourceOf(rows))];
  const findings = claims.flatMap((claim): Finding[] => {
    const lines = quotedLines(claim.quote);
    const ownWords = quotedLines(claim.problem).some((line) => !material.some((source) => source.holds(line)));
    if (lines.length === 0 || !ownWords) return [];
    const named = (excerpt: Excerpt): number => Number(claim.path.endsWith(excerpt.path));
    const files = excerpts.toSorted((a, b) => named(b) - named(a));
    for (const { path, rows } of files) {
      const place = locate(lines, rows, claim.line);
      if (place) return [{ ...claim, path, ...place }];
    }
    const quotesTask = lines.every((line) => taskSource.holds(line));
    return quotesTask ? [{ ...claim, path: files[0]?.path ?? "", line: 0, endLine: 0 }] : [];
  });
  return [...new Map(findings.map((finding) => [JSON.stringify(finding), finding])).values()];
}

/** Where all the quoted lines are in a file: in its new text if they can be, and as near to `hint` as they can be. */
export function locate(
  quoted: readonly string[],
  rows: readonly DiffRow[],
  hint: number,
): { line: number; endLine: number } | undefined {
  const sides = ["-", "+"].map((other) => {
    const side = rows.filter((row) => row.mark !== other);
    return { side, source: sourceOf(side) };
  });
  const lines: number[] = [];
  // The longest line is the least ambiguous, so the others are sought near it.
  for (const line of quoted.toSorted((a, b) => b.trim().length - a.trim().length)) {
    const { side, source } = sides.find(({ source }) => source.holds(line)) ?? {};
    const places = source?.find(line).map(({ first, last }) => [side?.[first]?.line ?? 0, side?.[last]?.line ?? 0]);
    const distance = ([first = 0]: number[]): number => Math.abs(first - (lines[0] ?? hint));
    const [nearest] = places?.sort((a, b) => distance(a) - distance(b)) ?? [];
    if (!nearest) return undefined;
    lines.push(...nearest);
  }
  return { line: Math.min(...lines), endLine: Math.max(...lines) };
}

function sourceOf(rows: readonly DiffRow[]): QuoteSource {
  return new QuoteSource(rows.map((row) => row.text));
}
