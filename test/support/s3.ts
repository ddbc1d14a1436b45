import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import { onTestFinished } from "vitest";

const LEAST_PART_BYTES = 5 * 1024 * 1024;

const error = (status, code, headers?) => ({
  status,
  headers,
  body: `<Error><Code>${code}</Code><Message>Refused</Message></Error>`,
});
const xml = (root, content) => ({ body: `<${root}>${content}</${root}>` });
const tag = (text, name) => text.match(new RegExp(`<${name}>(.*?)</${name}>`))?.[1];

function checksumOf(bytes) {
  const sum = Buffer.alloc(4);
  sum.writeUInt32BE(crc32(bytes));
  return sum.toString("base64");
}

function operationOf(method, query) {
  if (query.has("list-type")) return "List";
  if (query.has("uploads")) return "Create";
  if (query.has("uploadId")) return { PUT: "Part", POST: "Complete", DELETE: "Abort" }[method];
  return { GET: "Get", HEAD: "Get", PUT: "Put" }[method];
}

const ACTIONS = { List: "ListBucket", Get: "GetObject", Abort: "AbortMultipartUpload" };

/**
 * S3 on a loopback port, as its API reference describes it. `objects` are by `bucket/key`. `allows` is asked what IAM
 * would be. `disturb` sees each call first, and may give its reply: `{status, code}`, or `{cut: true}` for half a body.
 */
export async function standInS3(initial = {}, { allows = () => true, disturb, region = "eu-west-1" } = {}) {
  const objects = new Map(Object.entries(initial).map(([name, content]) => [name, Buffer.from(content)]));
  const uploads = new Map();
  const calls = [];

  const operations = {
    Get({ name, bucket }) {
      const body = objects.get(name);
      if (body) return { body, headers: { etag: checksumOf(body), "x-amz-checksum-crc32": checksumOf(body) } };
      const mayList = allows({ action: "s3:ListBucket", resource: `arn:aws:s3:::${bucket}` });
      return mayList ? error(404, "NoSuchKey") : error(403, "AccessDenied");
    },
    Put: ({ name, body, headers }) =>
      headers["if-none-match"] && objects.has(name) ? error(412, "PreconditionFailed") : (objects.set(name, body), {}),
    List({ bucket, query }) {
      const names = [...objects.keys()].filter((name) => name.startsWith(`${bucket}/${query.get("prefix")}`)).sort();
      const keys = names.slice(0, Number(query.get("max-keys") ?? 1000)).map((name) => name.slice(bucket.length + 1));
      const entryOf = (key) =>
        `<Contents><Key>${key}</Key><LastModified>2026-03-01T00:00:00.000Z</LastModified><ETag>${checksumOf(objects.get(`${bucket}/${key}`))}</ETag></Contents>`;
      return xml("ListBucketResult", keys.map(entryOf).join(""));
    },
    Create({ name, headers }) {
      const id = randomUUID();
      uploads.set(id, { name, parts: new Map(), isSummed: headers["x-amz-checksum-algorithm"] === "CRC32" });
      return xml("InitiateMultipartUploadResult", `<UploadId>${id}</UploadId>`);
    },
    Part({ upload, query, headers, body }) {
      const sum = headers["x-amz-checksum-crc32"];
      if (upload.isSummed !== Boolean(sum)) return error(400, "InvalidRequest");
      if (sum && sum !== checksumOf(body)) return error(400, "BadDigest");
      const etag = createHash("md5").update(body).digest("hex");
      upload.parts.set(Number(query.get("partNumber")), { body, etag, sum });
      return { headers: { etag, ...(sum && { "x-amz-checksum-crc32": sum }) } };
    },
    Complete({ upload, query, body, headers }) {
      const now = objects.get(upload.name);
      if (headers["if-none-match"] ? now : headers["if-match"] && headers["if-match"] !== checksumOf(now))
        return error(412, "PreconditionFailed");
      const listed = body.toString().match(/<Part>.*?<\/Part>/g);
      if (!listed) return error(400, "MalformedXML");
      if (listed.some((part, i) => Number(tag(part, "PartNumber")) !== i + 1)) return error(400, "InvalidPartOrder");
      const parts = listed.map((_, i) => upload.parts.get(i + 1));
      if (listed.some((part, i) => tag(part, "ETag") !== parts[i]?.etag || tag(part, "ChecksumCRC32") !== parts[i].sum))
        return error(400, "InvalidPart");
      if (parts.slice(0, -1).some((part) => part.body.length < LEAST_PART_BYTES)) return error(400, "EntityTooSmall");
      objects.set(upload.name, Buffer.concat(parts.map((part) => part.body)));
      uploads.delete(query.get("uploadId"));
      return xml("CompleteMultipartUploadResult", "<ETag>whole</ETag>");
    },
    Abort: ({ query }) => (uploads.delete(query.get("uploadId")), { status: 204 }),
  };

  const answer = async (request) => {
    const { pathname, searchParams: query } = new URL(request.url, "http://127.0.0.1");
    const name = decodeURIComponent(pathname.slice(1));
    const [bucket] = name.split("/");
    const operation = operationOf(request.method, query);
    const upload = uploads.get(query.get("uploadId"));
    const call = { operation, name, bucket, query, upload, headers: request.headers, body: await buffer(request) };
    if (!call.headers.authorization.includes(`/${region}/s3/`))
      return error(301, "PermanentRedirect", { "x-amz-bucket-region": region });
    const isAllowed = allows({
      action: `s3:${ACTIONS[operation] ?? "PutObject"}`,
      resource: `arn:aws:s3:::${operation === "List" ? bucket : name}`,
      context: { "s3:prefix": query.get("prefix") ?? undefined },
    });
    calls.push({ operation, name, isAllowed });
    if (!isAllowed) return error(403, "AccessDenied");
    const fault = await disturb?.(call);
    if (fault?.code) return error(fault.status, fault.code);
    if (query.has("uploadId") && upload?.name !== name) return error(404, "NoSuchUpload");
    return { ...operations[operation](call), ...fault };
  };

  const server = createServer((request, response) =>
    answer(request).then(
      ({ status = 200, headers, body = "", cut }) => {
        response.writeHead(status, { "content-length": Buffer.byteLength(body), ...headers });
        if (cut) response.write(body.subarray(0, body.length / 2), () => response.destroy());
        else response.end(body);
      },
      () => response.destroy(),
    ),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => (server.closeAllConnections(), void server.close()));
  const text = (name) => objects.get(name)?.toString();
  return { endpoint: `http://127.0.0.1:${server.address().port}`, objects, uploads, calls, text };
}
