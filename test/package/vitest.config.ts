import { defineConfig } from "vitest/config";

// Apart from `npm test`, since installing needs the registry.
export default defineConfig({ test: { include: ["test/package/*.test.ts"], testTimeout: 900_000 } });
