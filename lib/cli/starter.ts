import { CONFIG_FILE } from "../environment/config.ts";
import type { SchemaKind } from "./schemas.ts";

// The files that `init` writes. docs/tutorial.md walks through them.

const PIPELINE = `name: orders
island: sales
description: Check a file of orders, then load it or hold it back
params:
  file: orders.csv
steps:
  - id: check
    type: quality
    fork: [KO]
    with:
      from: "data/\${file}"
      checks:
        - { type: unique, column: id }
        - { type: range, column: amount, min: 0 }

  - id: load
    type: sync
    needs: [check.OK|WARNING]
    with: { from: "data/\${file}", to: out/orders.parquet, key: id }

  - id: quarantine
    type: sync
    needs: [check.KO]
    with: { from: "data/\${file}", to: "out/held-\${file}", mode: replace }

  - id: notify
    type: shell
    needs: [quarantine]
    with: { file: notify.sh, runner: function }
`;

const TESTS = `# A step with no mock runs for real. Here the checks and the script do, and nothing is written.
- name: good orders are loaded
  pipeline: ./pipeline.yaml
  mocks: { load: {} }
  expect:
    steps: { check: OK, load: OK, quarantine: SKIPPED, notify: SKIPPED }

- name: bad orders are held back
  pipeline: ./pipeline.yaml
  params: { file: bad-orders.csv }
  mocks: { quarantine: {} }
  expect:
    steps: { check: KO, load: SKIPPED, quarantine: OK, notify: OK }
`;

const CONFIG = `environments:
  # This machine. An island is a business area, with its own buckets, databases and secrets.
  local:
    islands:
      sales: {}
`;

export const IGNORED = ["node_modules/", ".stepyard/", "out/"];

/** By path. */
export function starterFiles(schemaPath: (kind: SchemaKind) => string): Record<string, string> {
  const checkedAs = (kind: SchemaKind, text: string): string =>
    `# yaml-language-server: $schema=${schemaPath(kind)}\n${text}`;
  return {
    "pipeline.yaml": checkedAs("pipeline", PIPELINE),
    "pipeline.test.yaml": checkedAs("test", TESTS),
    [CONFIG_FILE]: checkedAs("config", CONFIG),
    "notify.sh": '# A parameter is an environment variable.\necho "Held back $file"\n',
    "data/orders.csv": "id,region,amount\n1,north,120.50\n2,south,80.00\n3,north,42.25\n",
    "data/bad-orders.csv": "id,region,amount\n4,north,15.00\n4,south,-3.00\n",
  };
}
