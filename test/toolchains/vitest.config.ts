import { defineConfig } from "vitest/config";

// Apart from `npm test`, since these drive slow third-party tools, and install packages with them.
export default defineConfig({
  test: { include: ["test/toolchains/*.test.ts"], testTimeout: 600_000, hookTimeout: 300_000 },
});
