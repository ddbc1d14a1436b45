import { describe, expect, test } from "vitest";
import { copied, httpJob, json, serving, servingInTurn } from "../../support/http.ts";

const ALL = Array.from({ length: 7 }, (_, i) => ({ id: i + 1 }));
const LINES = ALL.map((record) => JSON.stringify(record));
const from = (start) => ALL.slice(Number(start), Number(start) + 3);
const after = (start) => (Number(start) + 3 < ALL.length ? Number(start) + 3 : null);

describe("pages", () => {
  test.for([
    [
      "a Link header",
      {},
      ({ at = 0 }) =>
        json(from(at), {
          link: `<?at=0>; title="a, <b>; rel=next"; rel=first${after(at) ? `, </x?at=${after(at)}&k=a,b>; REL="next last"` : ""}`,
        }),
    ],
    [
      "a relative URL",
      { records: "data.items", next: "links.next" },
      ({ at = 0 }) => json({ data: { items: from(at) }, links: { next: after(at) && `x?at=${after(at)}` } }),
    ],
    [
      "a cursor that needs encoding",
      { records: "edges.node", next: '{"cursor": cursor}' },
      ({ cursor = "a+b &=0", kept }) => {
        const at = cursor.replace("a+b &=", "");
        const edges = kept ? from(at).map((node) => ({ node })) : [];
        return json({ edges, cursor: after(at) ? `a+b &=${after(at)}` : undefined });
      },
    ],
    [
      "an offset",
      { records: "items", next: '$offset < total ? {"offset": $offset}' },
      ({ offset = 0 }) => json({ total: 7, items: from(offset) }),
    ],
    [
      "an offset in the query",
      { records: "items[id > 0]", next: 'more ? {"kept": $query.kept + $count(items)}' },
      ({ kept }) => json({ more: after(kept - 1) !== null, items: from(kept - 1) }),
    ],
    [
      "a page number, up to an empty page",
      { next: '$count($) > 0 ? {"page": $page + 1}' },
      ({ page = 1 }) => json(from((page - 1) * 3)),
    ],
    [
      "a header",
      { next: '$headers.`x-next` ? $substringBefore($url, "?") & "?at=" & $headers.`x-next`' },
      ({ at = 0 }) => json(from(at), { "X-Next": after(at) ?? "" }),
    ],
    [
      "empty pages on the way",
      { records: "items", next: '{"n": n}' },
      ({ n = 0 }) => json({ items: n % 2 ? null : from(n * 1.5), n: n < 4 ? Number(n) + 1 : null }),
    ],
  ])("are followed by %s", async ([, settings, answer]) => {
    const { url } = await serving(({ query }) => answer(query));
    const { error, lines } = await copied({ url: `${url}/x?kept=1`, ...settings });
    expect(error ?? lines).toEqual(LINES);
  });

  test("keep every digit, in records and in a cursor", async () => {
    const records = ['{"id":9007199254740993,"p":1.10,"r":0.12345678901234567890123}', '{"id":2,"p":3,"r":0.5}'];
    const { url, calls } = await servingInTurn(...records.map((each, i) => json(`{"items":[${each}],"more":${!i}}`)));
    const { lines } = await copied({ url, records: "items ~> |$|{}|", next: 'more ? {"after": items[-1].id}' });
    expect([lines, calls[1].url]).toEqual([records, "/?after=9007199254740993"]);
  });

  test("are posted the same body", async () => {
    const { url, calls } = await servingInTurn(json([ALL[0]], { link: "</2>; rel=next" }), json([ALL[1]]));
    const { lines } = await copied({ url, method: "post", body: { day: "${day}" } }, { params: { day: 'a"b' } });
    expect(lines).toEqual(LINES.slice(0, 2));
    expect(calls.map(({ method, body }) => `${method} ${body}`)).toEqual(Array(2).fill('POST {"day":"a\\"b"}'));
  });

  test.for([
    ["items", { items: [{ id: 1 }] }, 1],
    ["$", { id: 1 }, 1],
    ["items", { items: [] }, 0],
    ["items", { items: null }, 0],
    ["items", { items: {} }, 0],
    ["edges.node", { edges: [] }, 0],
    ["items[id > 1]", { items: [{ id: 1 }] }, 0],
    ["items[id = $number($params.n)]", { items: ALL }, 1],
    ["[items]", { kind: "list" }, 0],
    ["$[id > 1]", [], 0],
    ["error.code = 0 ? items", { error: { code: 0 }, items: [{ id: 1 }] }, 1],
    ["items", { items: [{ id: 1 }], errors: [], has_more: false, next_cursor: "end", total: 9 }, 1],
    ["items", { items: [{ id: 1, next: "x" }], next: null, total: 1 }, 1],
  ])("%s finds the records of %j", async ([records, body, rowCount]) => {
    const { url } = await servingInTurn(json(body));
    const { error, output } = await copied({ url, records }, { params: { n: "2" } });
    expect(error ?? output).toMatchObject({ rowCount });
  });

  const page = (items, next?) => json({ items, next });
  const PAGED = { records: "items", next: "next" };
  test.for([
    ["a misspelt list", { records: "itmes" }, [page(ALL)], /lacks "itmes". Did you mean "items"/],
    ["a misspelt list in brackets", { records: "[itmes]" }, [page(ALL)], /lacks "itmes"/],
    ["a misspelt list that is empty", { records: "itmes" }, [page([])], /lacks "itmes"/],
    ["a misspelt argument", { records: "$reverse(itmes)" }, [page(ALL)], /misspelt/],
    ["no records", {}, [page(ALL)], /Set `records`.*"items"/],
    ["a misspelt next", { records: "items", next: "nxt" }, [page(ALL, "/2")], /MorePages.*spelling.*"next"/],
    ["a misspelt cursor", { records: "items", next: '{"c": nxt}' }, [page(ALL, "/2")], /MorePages/],
    ["no next", { records: "a" }, [json({ a: ALL, meta: { hasMore: true } })], /MorePages.*"meta.hasMore"/],
    ["a greater total", {}, [json(ALL, { "x-total-count": "8" })], /MorePages/],
    ["a cursor for a URL", PAGED, [page(ALL, "abc=")], /InvalidNextPage.*cursor/],
    ["another scheme", PAGED, [page(ALL, "file:///x")], /InvalidNextPage/],
    ["a URL again", PAGED, [page(from(0), "/2"), page(from(3), "/")], /Page 3 of \S+ repeats the URL of page 1/],
    ["records again", PAGED, [page(ALL, "/2"), page(ALL, "/3")], /Page 2 of \S+ repeats the content of page 1/],
    ["no end", { next: '{"p": $page + 1}' }, [json(ALL), json([])], /Page 3 of \S+ repeats the content of page 2/],
    ["shifted pages", PAGED, [page(from(0), "/2"), page(from(2))], /RepeatedRecord.*Page 2 of \S+, record 1,/],
    ["an error object", PAGED, [page(ALL, "/2"), json({ error: "slow down" })], /Page 2.*error.*slow down/],
    ["errors beside records", PAGED, [json({ items: ALL, errors: [{ message: "timeout" }] })], /timeout/],
    ["a message", PAGED, [page(ALL, "/2"), json({ message: "no" })], /Page 2.*lacks "items"/],
    ["a login page", PAGED, [page(ALL, "/2"), { body: "\n<!DOCTYPE html><p>Sign in" }], /Page 2.*login page/],
    ["half a page", PAGED, [json('{"items":[{"id":1},')], /cut short/],
    ["a page that is too large", PAGED, [json(" ".repeat(17 << 20))], /AnswerTooLarge.*16 MiB/],
    ["a comma too many", PAGED, [json('{"items":[{"id":1,}]}')], /not JSON.*after .*id\\":1,"$/],
    ["an empty body", PAGED, [json("")], /cut short/],
    ["a missing page", PAGED, [page(ALL, "/2"), json({}, {}, 404)], /HttpError: Page 2 of \S+ answered 404/],
    ["a number for a record", PAGED, [page(ALL, "/2"), page([{ id: 9 }, 5])], /page 2, record 2: It is not a JSON obj/],
    [
      "a bad value",
      { ...PAGED, fields: [{ name: "id", type: "integer" }] },
      [page(ALL, "/2"), page([], "/3"), page([{ id: 8 }, { id: 9 }, { id: "x" }])],
      /BadRecord: http:\S+, page 3, record 3: The column "id"/,
    ],
    ["a failing expression", { records: 'items.(id + "a")' }, [page(ALL)], /made `records` fail/],
  ])("%s is an error", async ([, settings, replies, message]) => {
    const { url } = await servingInTurn(...replies);
    const { error, read } = await copied({ url, ...settings });
    expect(`${error?.name}: ${error?.message}`).toMatch(message);
    expect(() => read("out.jsonl")).toThrow("ENOENT");
  });

  test("that are empty do not go on for ever", async () => {
    const { url } = await serving(({ count }) => page([], `/${count}`));
    expect((await copied({ url, ...PAGED })).error.name).toBe("TooManyPages");
  });

  test.for([
    [{ next: false }, 3],
    [{ overlap: "drop" }, 5],
    [{ overlap: "keep" }, 6],
  ])("are read as %j says", async ([settings, count]) => {
    const { url } = await servingInTurn(page(from(0), "/2"), page(from(2)));
    expect((await copied({ url, ...PAGED, ...settings })).lines).toHaveLength(count);
  });
});

describe("faults", () => {
  test("that pass are waited for, and only their page is asked for again", async () => {
    const replies = [
      json([ALL[0]], { link: "</2>; rel=next" }),
      json({}, { "retry-after": "1" }, 429),
      json({}, { date: "Sun, 06 Nov 1994 08:49:37 GMT", "retry-after": "Sun Nov  6 08:49:38 1994" }, 503),
      undefined,
      json([ALL[1]]),
    ];
    const times = [];
    const { url, calls } = await serving(({ count }, response) => {
      times.push(Date.now());
      return replies[count - 1] ?? void response.writeHead(200).write("[", () => response.destroy());
    });
    expect((await copied({ url })).lines).toEqual(LINES.slice(0, 2));
    expect(calls.map(({ path }) => path)).toEqual(["/", "/2", "/2", "/2", "/2"]);
    expect(Math.min(times[2] - times[1], times[3] - times[2])).toBeGreaterThan(990);
  });

  test.for(["3600", new Date(Date.now() + 3_600_000).toUTCString()])(
    "a wait that the job lacks fails it",
    async (wait) => {
      const { url, calls } = await servingInTurn(json({}, { "retry-after": wait }, 429));
      expect([(await copied({ url })).error.name, calls.length]).toEqual(["RateLimited", 1]);
    },
  );

  test("a job that is stopped does not wait on", async () => {
    const stop = new AbortController();
    const { url } = await serving(() => (setTimeout(() => stop.abort(), 100), json({}, { "retry-after": "90" }, 429)));
    expect((await copied({ url }, { signal: stop.signal })).error.name).toBe("Stopped");
  });
});

describe("secrets and hosts", () => {
  const TOKEN = "s3cr3t/t0ken+value";
  const withSecret = { secrets: { TOKEN: "shop" }, grants: { secrets: { shop: TOKEN } } };
  const headers = { authorization: "Bearer ${TOKEN}" };

  test("headers go to every page of the first origin, and to no other", async () => {
    const other = await serving(({ path }) =>
      json([{ id: path }], path === "/2" ? { link: `<${url}/3>; rel=next` } : {}),
    );
    const { url, calls } = await serving(({ path }) =>
      path === "/"
        ? json([{ id: path }], { link: `<${other.url}/2>; rel=next` })
        : { status: 302, headers: { location: `${other.url}/4` } },
    );
    expect((await copied({ url, headers }, withSecret)).lines).toHaveLength(3);
    const sent = (list) => list.map((call) => call.headers.authorization);
    expect([sent(calls), sent(other.calls)]).toEqual([Array(2).fill(`Bearer ${TOKEN}`), [undefined, undefined]]);
  });

  test.for(["link", "location"])("a %s to a host that is not granted is not followed", async (name) => {
    const { url, calls } = await serving(() => {
      const elsewhere = url.replace("127.0.0.1", "localhost");
      return name === "link" ? json(ALL, { link: `<${elsewhere}>; rel=next` }) : json("", { location: elsewhere }, 302);
    });
    const { error } = await copied({ url }, { grants: { grantsOf: () => ({ hosts: ["127.0.0.1"] }) } });
    expect([error.name, calls.length]).toEqual(["HostNotGranted", 1]);
  });

  test("a secret is in no error, log or record", async () => {
    const { url } = await serving((call) => (call.query.ok ? json(ALL) : json({ echo: call }, {}, 401)));
    const failed = await copied({ url: `${url}/\${TOKEN}?key=\${TOKEN}`, headers }, withSecret);
    const records = '{"url": $url, "params": $params}';
    const good = await copied({ url: `${url}/\${TOKEN}?ok=\${TOKEN}`, records }, withSecret);
    expect([failed.error.name, good.lines.length]).toEqual(["HttpError", 1]);
    expect(JSON.stringify([failed, good])).not.toContain("t0ken");
  });

  test("a mask job shows nothing of an answer", async () => {
    for (const reply of [json({ name: "Ada" }, {}, 400), json({ error: "Ada" }), json({ Ada: 1 }), json('{"Ada')]) {
      const from = { url: (await servingInTurn(reply)).url, records: "items" };
      const { error } = await httpJob("mask", { from, to: "out.csv", rules: [{ column: "name", type: "redact" }] });
      expect(error.message).toContain(from.url);
      expect(error.message).not.toContain("Ada");
    }
  });
});
