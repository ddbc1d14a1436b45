import { rm } from "node:fs/promises";
import { build } from "esbuild";
import type { BuildOptions } from "esbuild";

// Bundles the command and the functions into dist/. Nothing in a bundle depends on the machine that built it.

const common: BuildOptions = {
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20",
  outExtension: { ".js": ".mjs" },
  // The SDK's ES modules can be cut down to the calls that are made; its CommonJS cannot.
  mainFields: ["module", "main"],
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  logLevel: "warning",
};

const functions = ["api", "control", "events", "expression", "job", "runner", "worker"];

await rm("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...common,
    entryPoints: ["lib/cli/main.ts"],
    outdir: "dist/cli",
    splitting: true,
    external: ["dynalite", "level"],
  }),
  build({ ...common, entryPoints: ["lib/local/module-host.ts"], outdir: "dist" }),
  build({
    ...common,
    entryPoints: functions.map((name) => `functions/${name}.ts`),
    outdir: "dist/functions",
    splitting: true,
  }),
]);
