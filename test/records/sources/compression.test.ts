import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { compress } from "compress-utils/zstd";
import { expect, test } from "vitest";
import { feedBench, zipOf } from "../../support/feeds.ts";
import { SLOW } from "../../support/suites.ts";

const PACKERS = {
  gz: gzipSync,
  zst: async (text) => Buffer.from(await compress(Buffer.from(text))),
  zip: (text) => zipOf({ "a.csv": text }),
};
const LONG = `id,hash\n${Array.from({ length: 3000 }, (_, i) => `${i},${createHash("md5").update(String(i)).digest("hex")}x\n`).join("")}`;

test.for(["csv.gz", "tsv.zst", "jsonl.gz", "json.zst", "parquet.gz", "xlsx.gz", "csv.zip", "zip"])(
  "out.%s is written, added to, updated and read",
  async (ending) => {
    const { sync, held, read, write } = feedBench({ "in.csv": "id,name\n1,a\n" });
    const to = `out.${ending}`;
    await sync({ from: "in.csv", to, watermark: "id" });
    write({ "in.csv": "id,name\n1,a\n2,b\n" });
    expect((await sync({ from: "in.csv", to, watermark: "id" })).rowCount).toBe(1);
    write({ "in.csv": "id,name\n2,c\n" });
    await sync({ from: "in.csv", to, key: "id" });
    expect(await held(to)).toEqual(["1 a", "2 c"]);
    expect(read(to, "hex")).toMatch({ gz: /^1f8b/, zst: /^28b52ffd/, zip: /^504b/ }[ending.split(".").at(-1)]);
  },
);

test("a name ending in .gz is never written plain, and the name before it gives the delimiter", async () => {
  const { sync, read } = feedBench({ "in.csv": "a,b\n1,2\n" });
  await sync({ from: "in.csv", to: { file: "out.gz", format: "csv" } });
  await sync({ from: "in.csv", to: "out.tsv.gz" });
  expect(["out.gz", "out.tsv.gz"].map((name) => gunzipSync(read(name, null)).toString())).toEqual([
    "a,b\n1,2\n",
    "a\tb\n1\t2\n",
  ]);
});

test.for(["gz", "zst"])("all the parts of a joined .%s file are read", async (kind) => {
  const content = Buffer.concat([await PACKERS[kind]("id\n1\n"), await PACKERS[kind]("2\n")]);
  expect(await feedBench({ [`a.csv.${kind}`]: content }).held(`a.csv.${kind}`)).toEqual(["1", "2"]);
});

test.for(Object.keys(PACKERS))("a broken .%s file is refused, and changes nothing", async (kind) => {
  const whole = await PACKERS[kind](LONG);
  const from = `a.csv.${kind}`;
  const { write, failure, read } = feedBench({ "out.csv": "id\n1\n" });
  const damaged = Buffer.from(whole).fill(7, 20_000, 20_100);
  const broken = [
    whole.subarray(0, -1 - (kind === "zip" ? 30 : 0)),
    whole.subarray(0, whole.length / 2),
    whole.subarray(0, 6),
    "",
    "id\n2\n",
  ];
  // A zstd file need not have a checksum.
  for (const content of kind === "zst" ? broken : [...broken, damaged]) {
    write({ [from]: content });
    expect(await failure({ from, to: "out.csv", mode: "replace" })).toMatchObject({
      name: "InvalidFile",
      message: expect.stringMatching(/^a\.csv\.\w+ is (a broken|not a) /),
    });
  }
  expect(read("out.csv")).toBe("id\n1\n");
});

test("gzip data under a plain name is called that", async () => {
  const { failure } = feedBench({ "a.csv": gzipSync("id\n1\n") });
  expect((await failure({ from: "a.csv", to: "out.csv" })).message).toBe(
    "a.csv holds gzip data. Give it a name that ends in .gz.",
  );
});

test("a zip archive is read like a pattern for its files", async () => {
  const members = {
    "b/2.csv.gz": gzipSync("id\n2\n"),
    "a.csv": "id\n1\n",
    "__MACOSX/._a.csv": "\0",
    ".DS_Store": "\0",
  };
  const { held, failure } = feedBench({
    "a.zip": await zipOf(members),
    "b.zip": await zipOf({ ...members, "notes.pdf": "%PDF" }),
    "c.zip": await zipOf(members, { password: "x" }),
  });
  expect(await held({ file: "a.zip", fileColumn: "file" })).toEqual(["1 a.zip/a.csv", "2 a.zip/b/2.csv.gz"]);
  expect((await failure({ from: "b.zip", to: "out.csv" })).message).toMatch(/b.zip\/notes.pdf does not seem/);
  expect(await held({ file: "b.zip", inZip: "*.csv" })).toEqual(["1"]);
  expect((await failure({ from: { file: "b.zip", inZip: "*.tsv" }, to: "out.csv" })).name).toBe("FileNotFound");
  expect((await failure({ from: "c.zip", to: "out.csv" })).message).toMatch(/has a password/);
  expect((await failure({ from: { file: "b.zip", inZip: "a.csv" }, to: "a.zip" })).message).toMatch(
    /holds several files/,
  );
});

test.for(["gz", "zst"])("a .%s file that unpacks past the limit is refused", SLOW, async (kind) => {
  const part = await PACKERS[kind](Buffer.alloc(32 << 20, "0"));
  const { failure } = feedBench({ [`a.csv.${kind}`]: Buffer.concat(Array(300).fill(part)) });
  expect((await failure({ from: `a.csv.${kind}`, to: "out.csv" })).message).toMatch(/unpacks to more than the limit/);
});

test("a zip archive that says it unpacks past the limit is refused", async () => {
  const archive = await zipOf({ "a.csv": "id\n1\n" }, { zip64: false });
  archive.writeUInt32LE(2 ** 31, archive.indexOf("PK\x01\x02") + 24);
  expect((await feedBench({ "a.zip": archive }).failure({ from: "a.zip", to: "out.csv" })).message).toMatch(
    /unpacks to more than the limit/,
  );
});
