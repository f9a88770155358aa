import { defineConfig } from "vitest/config";

// Apart from `npm test`, since it needs Temporal's SDK and its CLI.
export default defineConfig({ test: { include: ["test/temporal/*.spec.ts"], testTimeout: 600_000 } });
