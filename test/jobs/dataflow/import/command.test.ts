import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { graph, reader, record, through, writer } from "../../../support/clover.ts";
import { serve, stepyard } from "../../../support/command.ts";
import { folderWith } from "../../../support/pipelines.ts";
import { SLOW } from "../../../support/suites.ts";

const TOKEN = "token-for-tests";

async function importIn(files, file = "graph.grf", env?) {
  const cwd = folderWith(files);
  const result = await stepyard(["import", file], { cwd });
  writeFileSync(join(cwd, "pipeline.yaml"), result.stdout);
  const command = (name, ...rest) => stepyard([name, name === "push" ? "." : "pipeline.yaml", ...rest], { cwd, env });
  return { ...result, cwd, command, read: (name) => readFileSync(join(cwd, name), "utf8") };
}

it("converts a graph with Stepyard's own settings into a pipeline that runs", SLOW, async () => {
  const { status, stderr, command, read } = await importIn({
    "graph.grf": `\ufeff${readFileSync("examples/import/big-orders.xml", "utf8").replaceAll("\n", "\r\n")}`,
    "in/orders.csv": "id,amount,day\n1,99,01/03/2026\n2,250.50,02/03/2026\n3,1000,03/03/2026\n",
  });
  expect(status, stderr).toBe(0);
  expect(await command("run", "--param", "READ_DIR=in")).toMatchObject({ status: 0 });
  expect(read("big-orders.csv")).toBe("id,amount,day\n3,1000,03/03/2026\n2,250.50,02/03/2026\n");
});

it("imports from a project's folder, with the files that the graph names", SLOW, async () => {
  const global = '<Metadata id="M" fileURL="${META_DIR}/items.fmt"/><Property fileURL="workspace.prm"/>';
  const nodes = [reader("in", { fileURL: "${DATAIN_DIR}/in.csv" }), writer()];
  const { status, stdout, stderr, command, read } = await importIn(
    {
      "graph/daily/copy.grf": graph(global, nodes, ["in>out M"]),
      "workspace.prm": "PROJECT=.\nMETA_DIR=${PROJECT}/meta\nDATAIN_DIR=${PROJECT}/data-in\n",
      "meta/items.fmt": record(["k", "v integer", "note"]),
      "data-in/in.csv": "a;1;\nb;2;x\n",
    },
    "graph/daily/copy.grf",
  );
  expect([status, stderr]).toEqual([0, expect.stringContaining("Save the pipeline there")]);
  expect(parse(stdout).params).toEqual({ PROJECT: ".", DATAIN_DIR: "${PROJECT}/data-in" });
  await command("run");
  expect(read("out.csv")).toBe("a;1;\nb;2;x\n");
});

it("prints a pipeline that is refused until each point is deleted", SLOW, async () => {
  const { url, call } = await serve(folderWith(), { STEPYARD_TOKEN: TOKEN });
  const { status, stdout, stderr, command, cwd, read } = await importIn(
    {
      "graph.grf": through(["k"], { type: "SIMPLE_COPY", novelty: "1" }),
      "in.csv": "a\n",
    },
    "graph.grf",
    { ...process.env, STEPYARD_URL: url, STEPYARD_TOKEN: TOKEN },
  );
  expect([status, stderr]).toEqual([1, expect.stringMatching(/to decide {2}Node "x": The attribute novelty/)]);
  for (const name of ["validate", "run", "push"]) {
    const refused = await command(name);
    expect(refused.status).not.toBe(0);
    expect(refused.stdout + refused.stderr).toMatch(/decide\[0\].*The attribute novelty/);
  }
  expect(existsSync(join(cwd, "out.csv"))).toBe(false);
  expect((await call("GET", "/v1/pipelines/graph")).status).toBe(404);

  const pipeline = parse(stdout);
  delete pipeline.steps[0].with.decide;
  writeFileSync(join(cwd, "pipeline.yaml"), stringify(pipeline));
  await command("run");
  expect(read("out.csv")).toBe("a\n");
});
