import { expect, test } from "vitest";
import { withTypedParams } from "../../../lib/core/definition/params/params.ts";
import { readPipeline } from "../../../lib/core/definition/read.ts";
import { readSource } from "../../../lib/core/definition/source.ts";
import { paramsReadByJob } from "../../../lib/core/plan/reads.ts";
import { JOB_TYPES } from "../../../lib/workers/built-in.ts";
import { pipelineOf, problemsOf } from "../../support/pipelines.ts";

const url = "https://example.com/orders";
const pipeline = (type, settings) =>
  pipelineOf([{ id: "a", type, secrets: { TOKEN: "shop" }, with: settings }], { params: { day: "1" } });
const sync = (from, more = {}) => pipeline("sync", { from: { url, ...from }, to: "a.csv", ...more });
const told = (problems) => problems.map(({ path, message, remedy }) => `${path} ${message} ${remedy}`).join("\n");

test.for([
  sync({ url: `${url}?d=\${day}&s=\${watermark}`, headers: { a: "${TOKEN}", b: "${watermark}" } }, { watermark: "at" }),
  sync({ url: `${url}/\${watermark}`, firstWatermark: 0 }, { watermark: "id" }),
  sync({ records: "a.{'day': $params.day}", next: '$headers.`x-n` ? {"o": $offset, "p": $page, "u": $url}' }),
  pipeline("sql", { tables: { url: "a.csv", next: { url, headers: { a: "${TOKEN}" } } }, query: "FROM url" }),
])("a good source is valid: %#", (definition) => expect(problemsOf(definition)).toEqual([]));

test.for([
  [sync({ records: "items[" }), /from\.records The expression cannot be read/],
  [sync({ next: "$pgae + 1" }), /from\.next Unknown variable "\$pgae". Did you mean "\$page"/],
  [sync({ next: "$params.TOKEN" }), /\$params has no field "TOKEN"/],
  [sync({ next: '"?d=${day}"' }), /Write \$params\.day/],
  [sync({ next: "$headers.x-next-page" }), /backticks/],
  [sync({ next: "$headers.`X-Next`" }), /lower case/],
  [sync({ headers: { a: "${TOKN}" } }), /from\.headers\.a There is no parameter "TOKN"/],
  [sync({ url: `${url}?s=\${watermark}` }), /no parameter "watermark"/],
  [sync({ url: `${url}?f=paid and at gt \${watermark}` }, { watermark: "at" }), /Set `firstWatermark`/],
  [sync({}, { to: "${TOKEN}.csv" }), /with\.to The secret "TOKEN"/],
  [sync({ recods: "items" }), /Did you mean "records"/],
  [sync({ url: "example.com" }), /not an http or https URL/],
  [sync({ records: "a[b]", next: '{"o": $offset}' }), /counts only/],
  [sync({ body: {} }), /from\.body A GET/],
  [sync({ format: "csv", records: "a" }), /format is csv/],
  [pipeline("sql", { query: "SELECT '${TOKEN}'" }), /with\.query The secret/],
  [pipeline("sql", { tables: { t: { url, next: ")" } }, query: "FROM t" }), /tables\.t\.next The expression/],
  [pipeline("matching", { left: "a.csv", right: { url, records: "$x" }, key: "id" }), /right\.records Unknown/],
  [
    pipeline("dataflow", {
      nodes: [
        { id: "a", type: "HTTP_READER", url, records: "a." },
        { id: "b", type: "TRASH" },
      ],
      edges: [{ from: "a", to: "b" }],
    }),
    /nodes\[0\]\.records The expression/,
  ],
])("a bad one is refused: %#", ([definition, problem]) => expect(told(problemsOf(definition))).toMatch(problem));

test("a header is sent as it was typed", () => {
  const text =
    "steps: [{ with: { from: { url: a, headers: { version: 1.10 } }, body: { url: a, headers: { n: 1 } } } }]";
  const { from, body } = withTypedParams(readSource(Buffer.from(text))).steps[0].with;
  expect([from.headers, body.headers]).toEqual([{ version: "1.10" }, { n: 1 }]);
});

test("a rerun knows that the step reads a parameter in an expression", () => {
  const isRead = (from) => paramsReadByJob(readPipeline({ value: sync(from) }, JOB_TYPES.specs).steps[0])("day");
  expect([isRead({}), isRead({ records: "a[day = $params.day]" })]).toEqual([false, true]);
});
