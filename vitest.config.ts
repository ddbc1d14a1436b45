import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const common = { testTimeout: 120_000, hookTimeout: 120_000, env: { AWS_EC2_METADATA_DISABLED: "true" } };

const quick = {
  ...common,
  // By default one core is left idle, which on a small machine is half of them.
  maxWorkers: availableParallelism(),
  // Files share a process, and so load and warm up the code once. A test must undo what it changes in that process.
  isolate: false,
  unstubEnvs: true,
  unstubGlobals: true,
  // See test/support/suites.ts.
  tags: [{ name: "slow" }, { name: "seeded" }],
};

const SLOW_FILES = "test/**/*.slow.test.ts";
const DATABASES = "test/records/databases";
const NEED_MORE = [`${DATABASES}/**`, "test/{console,outside,package,python,sftp}/**"];

export default defineConfig({
  test: {
    globalSetup: ["test/support/build.ts"],
    projects: [
      { test: { ...quick, name: "own", include: ["test/**/*.test.ts"], exclude: [SLOW_FILES, ...NEED_MORE] } },
      { test: { ...quick, name: "slow", include: [SLOW_FILES], testTimeout: 300_000 } },
      // This starts PostgreSQL and MariaDB, from Debian's packages.
      {
        test: {
          ...common,
          name: "databases",
          include: [`${DATABASES}/*.test.ts`],
          // They share the servers.
          maxWorkers: 1,
          globalSetup: [`${DATABASES}/servers.ts`],
        },
      },
      // This needs python3 and uv on the PATH.
      { test: { ...common, name: "python", include: ["test/python/*.test.ts"], unstubEnvs: true } },
      // This starts OpenSSH's server, from Debian's package.
      { test: { ...common, name: "sftp", include: ["test/sftp/*.test.ts"] } },
      // This drives the `chromium` on the PATH.
      { test: { ...common, name: "console", include: ["test/console/*.test.ts"] } },
      // This installs the packed package, and so needs npm's registry.
      { test: { ...common, name: "package", include: ["test/package/*.test.ts"], hookTimeout: 900_000 } },
      // These need the reference kit; see docs/testing.md.
      { test: { ...common, name: "conformance", include: ["test/outside/{cases,recordings,workbooks}.test.ts"] } },
      { test: { ...common, name: "moto", maxWorkers: 1, include: ["test/outside/moto{,-s3}.test.ts"] } },
    ],
  },
});
