import { readdir, rm } from "node:fs/promises";
import { resolve } from "node:path";
import { build } from "esbuild";
import type { BuildOptions, Plugin } from "esbuild";
import { build as buildPages } from "vite";
import { BUNDLING } from "./bundling.ts";
import { writeNotices } from "./notices.ts";
import { writeSchemas } from "./schemas.ts";

// Bundles the command, the functions, the console and the construct into dist/. Nothing in a bundle depends on the
// machine that built it. They inline their libraries, so only what is `external` here is among the package's dependencies.
//
// With --app it bundles what `cdk synth` needs into .synth/dist/ instead. A running server loads files from dist/ as it
// goes, so a synthesis must leave those alone.

const isApp = process.argv.includes("--app");
const dist = isApp ? ".synth/dist" : "dist";

const FUNCTIONS = ["api", "control", "events", "expression", "job", "runner", "worker"];

/** A synthesis runs no job, so the construct needs nothing that is loaded on demand, such as DuckDB and the drivers. */
const withoutLazyCode: Plugin = {
  name: "without-lazy-code",
  setup: (bundler) =>
    bundler.onResolve({ filter: /./ }, ({ kind }) => (kind === "dynamic-import" ? { external: true } : undefined)),
};

/** Gives the files that it has inlined. */
async function bundle(options: BuildOptions): Promise<string[]> {
  const { metafile } = await build({ ...BUNDLING, ...options, metafile: true });
  return Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
}

async function bundleConsole(): Promise<string[]> {
  const results = [await buildPages({ build: { outDir: resolve(dist, "console") } })].flat();
  const files = results
    .flatMap((result) => ("output" in result ? result.output : []))
    .flatMap((file) => (file.type === "chunk" ? file.moduleIds : []));
  // The console is handed to browsers apart from the package, so it takes its own notices along.
  await writeNotices(`${dist}/console`, files);
  return files;
}

// The construct's types are slow to make, so `npm run build:types` makes them and they are kept.
for (const name of await readdir(dist).catch(() => []))
  if (name !== "types") await rm(`${dist}/${name}`, { recursive: true, force: true });

const inlined = await Promise.all([
  bundleConsole(),
  bundle({
    entryPoints: FUNCTIONS.map((name) => `functions/${name}.ts`),
    outdir: `${dist}/functions`,
    splitting: true,
  }),
  // It lies one folder deep, as infra/ does, and so finds the functions and the console by the same path.
  bundle({
    entryPoints: isApp ? { app: "infra/app.ts" } : { cdk: "infra/index.ts" },
    outdir: dist,
    external: ["aws-cdk-lib", "constructs", "zod"],
    plugins: [withoutLazyCode],
  }),
  ...(isApp
    ? []
    : [
        bundle({
          entryPoints: ["lib/cli/main.ts"],
          outdir: "dist/cli",
          splitting: true,
          external: ["@duckdb/node-bindings", "dynalite", "level"],
        }),
        bundle({ entryPoints: ["lib/local/module-host.ts"], outdir: "dist" }),
      ]),
]);
if (!isApp) await Promise.all([writeSchemas("dist/schemas"), writeNotices("dist", inlined.flat())]);
