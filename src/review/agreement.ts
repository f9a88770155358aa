export interface Vote {
  family: string;
  verdict?: string;
}

export interface Agreement {
  families: [string, string];
  /** Pairs of seats that both voted, and how many of those voted alike. */
  pairs: number;
  agreed: number;
}

/** How often seats of two families, or of one, voted alike over many panels. */
export function agreementOf(panels: Iterable<Vote[]>): Agreement[] {
  const found = new Map<string, Agreement>();
  for (const votes of panels) {
    const cast = votes.filter((vote) => vote.verdict).sort((a, b) => a.family.localeCompare(b.family));
    for (const [index, one] of cast.entries()) {
      for (const other of cast.slice(index + 1)) {
        const families: Agreement["families"] = [one.family, other.family];
        const entry = found.get(families.join("\n")) ?? { families, pairs: 0, agreed: 0 };
        entry.pairs += 1;
        entry.agreed += Number(one.verdict === other.verdict);
        found.set(families.join("\n"), entry);
      }
    }
  }
  return [...found.values()];
}
