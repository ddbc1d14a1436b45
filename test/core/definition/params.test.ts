import { describe, expect, test } from "vitest";
import { parseMacro, timeIn } from "../../../lib/core/definition/params/macro.ts";
import { filledRequest } from "../../../lib/job-kit/http/request.ts";
import { stepyard } from "../../support/command.ts";
import {
  examined,
  examinedText,
  folderWith,
  job,
  pipelineOf,
  problemsOf,
  reportOf,
  shell,
  transform,
} from "../../support/pipelines.ts";

describe("a time macro", () => {
  test.for([
    ["yyyy-MM-dd", "2026-03-02T12:00Z", "2026-03-02"],
    ["yyyy-MM-dd-1", "2026-03-01T12:00Z", "2026-02-28"],
    ["yyyy/MM/dd + 7 * 2", "2026-03-02T12:00Z", "2026/03/16"],
    ["yyyy-MM-ddTHH:mm-1-2/24", "2026-03-02T12:00Z", "2026-03-01T11:00"],
    ["'week of' yyyy年M月d日", "2026-03-02T12:00Z", "week of 2026年3月2日"],
    // In Rome the clocks go forward on 29 March 2026: a day keeps the time of day, and 24 hours do not.
    ["dd HH:mm-1", "2026-03-29T10:00Z", "28 12:00"],
    ["dd HH:mm-24/24", "2026-03-29T10:00Z", "28 11:00"],
    ["add_months(yyyyMMdd,-1)", "2024-03-31T12:00Z", "20240229"],
    ["add_months(yyyyMMdd, 12*1)", "2024-02-29T12:00Z", "20250228"],
    ["month_first_day(yyyy-MM-dd,-1)", "2026-01-31T12:00Z", "2025-12-01"],
    ["month_last_day(yyyy-MM-dd,1)", "2026-01-31T12:00Z", "2026-02-28"],
    ["week_first_day(yyyy-MM-dd,0)", "2026-03-01T12:00Z", "2026-02-23"],
    ["week_last_day(yyyy-MM-dd)", "2026-03-02T12:00Z", "2026-03-08"],
    ["this_day(yyyy-MM-dd)", "2022-08-26T12:00Z", "2022-08-26"],
    ["last_day(yyyy-MM-dd)", "2022-08-26T12:00Z", "2022-08-25"],
    ["year_week(yyyy-MM-dd)", "2022-08-26T12:00Z", "2022-34"],
    ["year_week(yyyyMMdd,5)", "2022-08-26T12:00Z", "202235"],
    ["year_week(yyyy-MM-dd)", "2027-01-01T12:00Z", "2026-53"],
    ["year_week(yyyy-MM-dd-7)", "2025-01-06T12:00Z", "2025-01"],
    ["YYYY-'W'ww", "2024-12-30T12:00Z", "2025-W01"],
  ])("$[%s] at %s is %s", ([macro, at, text]) =>
    expect(parseMacro(macro)(timeIn("Europe/Rome", Date.parse(at)))).toBe(text),
  );

  test("the system's names are macros, and an index is not", async () => {
    const params = { all: "${system.biz.date} ${system.biz.curdate} ${system.datetime} $[0]" };
    const { output } = await reportOf(
      pipelineOf([{ id: "a", type: "transform", with: { expr: "$params.all" } }], { params }),
    );
    expect(output).toBe("20260301 20260302 20260302000000 $[0]");
  });

  test.for([
    "YYYY-MM-DD",
    "hh:mm",
    "yyyy-MM-01",
    "yyyyMMdd-1d",
    "yyyyMMdd--1",
    "yyyy-ww",
    "YYYY-MM-dd",
    "year_week(yyyyMMdd,8)",
    "last_day(yyyyMMdd,1)",
    "yyyyMMdd+1/0",
    "yyyyMMdd+999999",
    "add_days(yyyyMMdd,1)",
    "add_months(yyyyMM,1/2)",
  ])("$[%s] is refused on saving", (macro) => {
    expect(problemsOf(pipelineOf([job("a")], { params: { day: `$[${macro}]` } }))).toMatchObject([
      { code: "bad-template", path: "params.day" },
    ]);
  });
});

describe("on saving", () => {
  const http = (settings) => ({ id: "a", type: "http", with: { url: "http://127.0.0.1/", ...settings } });
  test.for([
    ["a misspelt name in a URL", http({ url: "http://127.0.0.1/${dya}" }), "steps[0].with.url"],
    ["one deep in a body", http({ method: "PUT", body: { a: ["${dya}"] } }), "steps[0].with.body.a[0]"],
    ["one in a step's value", job("a", [], { params: { x: "${dya}" } }), "steps[0].params.x"],
    ["one in an expression", transform("a", "$params.dya"), "steps[0].with.expr"],
  ])("%s is an error", ([, step, path]) => {
    expect(problemsOf(pipelineOf([step], { params: { day: null } }))).toMatchObject([
      { path, remedy: expect.stringContaining('Did you mean "day"?') },
    ]);
  });

  test.for([
    "PATH",
    "BASH_ENV",
    "LD_PRELOAD",
    "NODE_OPTIONS",
    "PYTHONPATH",
    "AWS_PROFILE",
    "STEPYARD_OUTPUT",
    "https_proxy",
    "UID",
    "my-day",
    "constructor",
  ])("the name %s is refused", (name) => {
    const params = { [name]: "x" };
    expect(problemsOf(pipelineOf([job("a", [], { params })], { params })).map(({ path }) => path)).toEqual([
      `params.${name}`,
      `steps[0].params.${name}`,
    ]);
  });

  test.for([
    ["a text body with no type", http({ method: "PUT", body: "${day}" })],
    [
      "a list that uses a value of its own items",
      job("a", [], { params: { day: { expr: "$" } }, forEach: { items: "$params.day" } }),
    ],
  ])("%s is an error", ([, step]) => expect(problemsOf(pipelineOf([step], { params: { day: "1" } }))).toHaveLength(1));

  test("a script's own variables, and lower-case names, are fine", () => {
    expect(problemsOf(pipelineOf([shell("a", 'echo "${anything:-x}"')], { params: { path: "a", env: "b" } }))).toEqual(
      [],
    );
  });

  test("defaults that use each other in a circle are an error", () => {
    expect(problemsOf(pipelineOf([job("a")], { params: { a: "${b}", b: "${a}" } }))).toMatchObject([
      { code: "cycle" },
      { code: "cycle" },
    ]);
  });

  test("${name} in an expression is a warning", () => {
    expect(examined(pipelineOf([transform("a", '"${day}"')], { params: { day: "1" } })).warnings).toMatchObject([
      { code: "template-in-expression" },
    ]);
  });

  test("a number or boolean is taken as it was typed", () => {
    const { pipeline } = examinedText(`name: a
island: b
maxParallel: &n 010
params: { version: 1.10, code: 007, id: 12345678901234567890, flag: True, alias: *n }
steps:
  - { id: a, type: http, params: { rate: 1e3 }, with: { method: PUT, url: "http://127.0.0.1/", headers: { X-Key: 007 }, body: { params: { n: 1.10 } } } }
`);
    const stored = JSON.parse(pipeline.json);
    expect(stored).toMatchObject({
      maxParallel: 10,
      params: { version: "1.10", code: "007", id: "12345678901234567890", flag: "True", alias: "010" },
    });
    expect(stored.steps[0]).toMatchObject({
      params: { rate: "1e3" },
      with: { headers: { "X-Key": "007" }, body: { params: { n: 1.1 } } },
    });
  });
});

test("the report shows each step's values, and where each came from", async () => {
  const params = { day: "$[yyyy-MM-dd]", place: "lake", table: "${place}/${day}/$${x}$$[y]" };
  const step = job("a", [], { params: { day: "${day}!", rows: { expr: "rows + 1" } } });
  const { steps } = await reportOf(pipelineOf([step], { params }), {
    params: { place: "${day}" },
    input: { rows: 1 },
    mocks: { a: {} },
  });
  expect(steps.a.params).toEqual({
    day: "2026-03-02!",
    place: "${day}",
    table: "${day}/2026-03-02/${x}$[y]",
    rows: "2",
  });
  expect(steps.a.paramSources).toEqual({ day: "step", place: "start", table: "pipeline", rows: "step" });
});

test("a value that is an expression is fixed at the first attempt", async () => {
  const step = shell(
    "a",
    'echo "$draw" >> draws; [ $(wc -l < draws) = 3 ]; sort -u draws | wc -l > "$STEPYARD_OUTPUT"',
    [],
    { params: { draw: { expr: "$random()" } }, retry: { count: 2 } },
  );
  expect((await reportOf(pipelineOf([step]), { folder: folderWith() })).output).toBe(1);
});

test.for([
  ["nothing", "missing"],
  ["a list", "[1]"],
  ["too much", '$pad("", 40000, "x")'],
])("a value that gives %s fails its step before the job runs", async ([, expr]) => {
  const { steps } = await reportOf(pipelineOf([job("a", [], { params: { x: { expr } } })]), { mocks: { a: {} } });
  expect(steps.a).toMatchObject({ status: "ERROR", reason: expect.stringMatching(/parameter/) });
});

test("defaults that double each other are refused at the start, not built", async () => {
  const params = Object.fromEntries(
    Array.from({ length: 60 }, (_, i) => [`p${i}`, i ? `\${p${i - 1}}\${p${i - 1}}` : "x"]),
  );
  await expect(reportOf(pipelineOf([job("a")], { params }))).rejects.toThrow("larger than the limit of 32 KiB");
});

test("a script gets values as variables, and none is read as code", async () => {
  const value = `"; $(touch a) \`touch b\` '\n\${HOME}`;
  const cwd = folderWith({ "p.json": pipelineOf([shell("a", 'printf %s "${text}"; ls')], { params: { text: null } }) });
  const { stdout } = await stepyard(["run", "p.json", "--json", "--param", `text=${value}`], { cwd });
  expect(JSON.parse(stdout).steps.a.logs).toBe(`${value}p.json\n`);
});

test("a function can be given parameters in its payload", async () => {
  const step = { id: "a", type: "lambda", with: { function: "job", payloadFrom: "[n, $params.day]" } };
  const folder = folderWith({ "functions/job.mjs": "export const handler = (event) => event;" });
  expect(
    (await reportOf(pipelineOf([step], { params: { day: "$[dd]" } }), { folder, input: { n: 1 } })).output,
  ).toEqual([1, "02"]);
});

describe("in an HTTP request, a value stays a value", () => {
  const filled = (settings, v) => filledRequest({ url: "http://a/", ...settings }, { v });

  test.for([
    ["http://a/x/${v}/y", "b/../c?d#e f", "http://a/x/b%2F..%2Fc%3Fd%23e%20f/y"],
    ["http://a/?q=${v}&z=1", "b&admin=1+é", "http://a/?q=b%26admin%3D1%2B%C3%A9&z=1"],
    ["http://a/?q=${v}", "", "http://a/?q="],
    ["http://a:${v}/", "8080", "http://a:8080/"],
    ["https://${v}.example.com/", "eu-1", "https://eu-1.example.com/"],
    ["https://${v}/x", "a.example.com:8443", "https://a.example.com:8443/x"],
    ["${v}/x", "https://example.com/v1/", "https://example.com/v1/x"],
    ["http://a/$${v}", "b", "http://a/$%7Bv%7D"],
  ])("%s with %j", ([url, value, href]) => expect(filled({ url }, value).url.href).toBe(href));

  test.for([
    [{ url: "http://a/x/${v}/y" }, ".."],
    [{ url: "http://a/orders/${v}" }, ""],
    [{ url: "https://${v}.example.com/" }, "other.test/"],
    [{ url: "https://example.com${v}" }, ".other.test"],
    [{ url: "https://${v}/" }, "user@other.test"],
    [{ url: "${v}/x" }, "https://example.com/?"],
    [{ headers: { a: "${v}" } }, "1\r\nb: 2"],
    [{ headers: { "Content-Type": "application/json" }, body: "[${v}]" }, "1, 2"],
  ])("%j refuses %j", ([settings, value]) =>
    expect(() => filled(settings, value)).toThrow("The value of the parameter v cannot stand"),
  );

  test.for([
    [undefined, { a: ["${v}"] }, { a: ['"<&'] }],
    ["application/json", '{"a": "\\"${v}"}', '{"a": "\\"\\"<&"}'],
    ["application/x-www-form-urlencoded", "a=${v}", "a=%22%3C%26"],
    ["text/xml", "<a>${v}</a>", "<a>&#34;&#60;&#38;</a>"],
  ])("in a body of %s", ([type, body, sent]) =>
    expect(filled({ headers: type && { "Content-Type": type }, body }, '"<&').body).toEqual(sent),
  );
});
