import { describe, expect, test } from "vitest";
import { CONFIG_FILE, readEnvironments } from "../../lib/environment/config.ts";
import { locationOf } from "../../lib/job-kit/files/locations.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { folderWith } from "../support/pipelines.ts";
import { runJob, servicesIn } from "../support/records.ts";

// What needs no server. test/sftp has the rest.

const PRINT = `SHA256:${"a".repeat(43)}`;
const KEY = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${"A".repeat(43)}`;
const sftp = { host: "127.0.0.1", user: "feeds", secret: "login", hostKey: PRINT };
const grants = { connections: { acme: { sftp }, db: { secret: "login" } } };

function read(settings) {
  const islands = { test: { connections: { acme: { sftp: { ...sftp, ...settings } } } } };
  return readEnvironments(
    folderWith({ [CONFIG_FILE]: { environments: { local: { islands } } } }),
    JOB_TYPES.serviceGrants,
  );
}

describe("the configuration", () => {
  test.for([{ hostKey: [KEY, `${PRINT}=`] }, { host: "::1", port: 2222, root: "/in" }])("takes %j", (settings) => {
    expect(read(settings).local.islands.test.connections.acme.sftp).toMatchObject(settings);
  });

  test.for([
    [{ hostKey: undefined }, /"hostKey" is missing/],
    [{ hostKey: [] }, /at least 1/],
    ...["", "any", "MD5:16:27:ac:a5", PRINT.slice(0, -1), KEY.slice(0, -4), `@revoked * ${KEY}`, `${KEY}\nmore`].map(
      (hostKey) => [{ hostKey }, /not the whole of an Ed25519/],
    ),
    ...["sftp://example.com", "example.com:22", "me@example.com"].map((host) => [{ host }, /not a host/]),
    [{ password: "x" }, /password/],
  ])("refuses %j", ([settings, message]) => {
    expect(() => read(settings)).toThrow(message);
  });
});

describe("a URL", () => {
  const locate = (url, isFolder?) => locationOf(servicesIn("/", grants), "test", url, isFolder);

  test("has one location however it is spelled", () => {
    for (const url of ["sftp://acme/in/a %20.csv", "SFTP://acme/./in//a %20.csv"])
      expect(locate(url)).toEqual({ server: "acme", file: "in/a %20.csv" });
    expect(locate("sftp://acme/", true)).toEqual({ server: "acme", file: "" });
  });

  test.for([
    ...["", "/", "/in/", "/in/.", "/../a", "/in/../../a", "/in\\..\\..\\a", "/a\0b"].map((path) => [
      `acme${path}`,
      /not name a file/,
    ]),
    ["acme//etc/a", /two slashes/],
    ["db/a", /no SFTP server db/],
    ["other/a", /no SFTP server other/],
    ["me:hunter2@example.com/a", /^(?!.*hunter2).*the alias of/],
  ])("is refused: %j", ([rest, message]) => {
    expect(() => locate(`sftp://${rest}`)).toThrow(message);
  });
});

test.for([
  ["sql", { connection: "acme", query: "SELECT 1" }],
  ["sync", { from: { connection: "acme", table: "a" }, to: "a.csv" }],
  ["shell", { script: "true", connections: { URL: "acme" } }],
])("a %s job says that the server is no database", async ([type, settings]) => {
  expect((await runJob(type, settings, { grants })).error.message).toContain("Name a file on it, as sftp://acme/PATH");
});
