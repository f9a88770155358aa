import { defineConfig } from "vitest/config";

// Apart from `npm test`, since installing needs the registry. Removing an install is slow too.
export default defineConfig({
  test: { include: ["test/package/*.test.ts"], testTimeout: 900_000, hookTimeout: 300_000 },
});
