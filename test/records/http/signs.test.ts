import { expect, test } from "vitest";
import { copied, json, serving, servingInTurn } from "../../support/http.ts";

const items = [{ id: 1 }];

test.for([
  ["offset", { offset: "itr1/rec2" }],
  ["hasNextPage", { data: { repository: { issues: { pageInfo: { hasNextPage: true } } } } }],
  ["continue", { metadata: { continue: "abc" } }],
  ["exceededTransferLimit", { exceededTransferLimit: true }],
  ["cursor", { cursor: "abc" }],
  ["after", { data: { after: "t3_abc" } }],
  ["total", { hits: { total: { value: 50, relation: "eq" } } }],
  ["numFound", { response: { numFound: 50 } }],
  ["links", { links: [{ rel: "next", href: "/2" }] }],
  ["content-range", {}, { "content-range": "0-0/50" }],
  ["content-range", {}, { "content-range": "0-999/*" }],
  ["x-ms-continuation", {}, { "x-ms-continuation": "abc" }],
])("%s shows that there are more pages", async ([sign, body, headers]) => {
  const { url } = await servingInTurn(json({ items, ...body }, headers));
  expect((await copied({ url, records: "items" })).error?.message).toMatch(new RegExp(`more pages.*${sign}"`));
});

test.for([
  [{ offset: 0, cursor: null, links: [{ rel: "self", href: "/" }] }, { "content-range": "0-0/1" }],
  [{ cursor: "abc", has_more: false }, { "content-range": "0-0/*" }],
  [{ cursor: "abc" }, { "sforce-locator": "null" }, '$count(items) = 100 ? {"cursor": cursor}'],
])("%j is the only page", async ([body, headers, next]) => {
  const { url } = await servingInTurn(json({ items, ...body }, headers));
  const { error, lines } = await copied({ url, records: "items", next });
  expect(error ?? lines).toEqual(['{"id":1}']);
});

test.for(["?page=0", ""])("an API that counts its pages from 0 loses none at /%s", async (query) => {
  const { url } = await serving(({ query: { page = 0 } }) =>
    json({ number: Number(page), items: page < 3 ? [{ id: Number(page) }] : [] }),
  );
  const read = (page) => copied({ url: url + query, records: "items", next: `$count(items) > 0 ? {"page": ${page}}` });
  expect((await read("$page + 1")).error?.message).toContain('write {"page": $page}');
  expect((await read("$page")).lines).toEqual(['{"id":0}', '{"id":1}', '{"id":2}']);
});
