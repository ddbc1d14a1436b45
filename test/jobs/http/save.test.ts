import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Files } from "../../../lib/aws/files.ts";
import { loopbackOptions } from "../../../lib/local/aws/transport.ts";
import { httpJob, serving, servingInTurn } from "../../support/http.ts";
import { standInS3 } from "../../support/s3.ts";

const BYTES = randomBytes(6 * 1024 * 1024);

test("a body of any size and kind is saved as it is", async () => {
  const { url } = await servingInTurn({ body: BYTES });
  const { output, read } = await httpJob("http", { url, to: "in/${day}.bin" }, { params: { day: "1" } });
  expect(output).toMatchObject({ status: 200, file: "in/1.bin", bytes: BYTES.length });
  expect(read("in/1.bin", null).equals(BYTES)).toBe(true);
});

test("it is saved in S3", async () => {
  const s3 = await standInS3();
  const { url } = await servingInTurn({ body: BYTES });
  const aws = { files: new Files(loopbackOptions("eu-west-1", s3.endpoint)) };
  const grants = { aws, hasLocalFiles: false, buckets: { lake: "s3://acme/in" } };
  expect((await httpJob("http", { url, to: "s3://lake/a.bin" }, { grants })).error).toBeUndefined();
  expect(s3.objects.get("acme/in/a.bin").equals(BYTES)).toBe(true);
});

test.for([
  ["plain", { body: "a,b\n" }],
  ["gzip", { body: gzipSync("a,b\n") }],
  ["encoded", { body: gzipSync("a,b\n"), headers: { "content-encoding": "gzip" } }],
])("a .gz file is packed once if the body is %s", async ([, reply]) => {
  const { read } = await httpJob("http", { url: (await servingInTurn(reply)).url, to: "a.csv.gz" });
  expect(gunzipSync(read("a.csv.gz", null)).toString()).toBe("a,b\n");
});

test.for([
  ["HttpError", () => ({ status: 500, body: "no" })],
  ["HttpError", () => ({ status: 202, body: "later" })],
  ["ConnectionError", (_, response) => void response.writeHead(200).write("half", () => response.destroy())],
  ["SecretInOutput", ({ headers }) => ({ headers: { echo: headers.key }, body: "new" })],
])("after a %s the file is as it was", async ([name, answer]) => {
  const { url } = await serving(answer);
  const more = { files: { "a.csv": "old" }, secrets: { KEY: "k" }, grants: { secrets: { k: "a-long-secret" } } };
  const { error, read, folder } = await httpJob("http", { url, headers: { key: "${KEY}" }, to: "a.csv" }, more);
  expect([error.name, read("a.csv"), readdirSync(folder)]).toEqual([name, "old", ["a.csv"]]);
});

test("nothing is sent if the file cannot be used", async () => {
  const { url, calls } = await servingInTurn({ body: "a" });
  const { error } = await httpJob("http", { url, method: "POST", to: "s3://lake/a.csv" });
  expect([error.name, calls]).toEqual(["BucketNotGranted", []]);
});
