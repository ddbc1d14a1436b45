import { expect, test } from "vitest";
import { NOT_YET } from "../../lib/job-kit/failure.ts";
import { openSsh } from "./servers.ts";

const sshd = openSsh();

test("a sensor finds the files on a server, and waits for a folder that is not there yet", async () => {
  const site = sshd.site({ "in/a.csv": "n\n1\n", "in/b.csv": "n\n2\n", "in/c.csv.part": "n" });
  const look = (file) => site.run("sensor", { file });
  expect((await look("sftp://acme/in/*.csv")).output).toEqual({
    files: ["sftp://acme/in/a.csv", "sftp://acme/in/b.csv"],
  });
  expect((await look("sftp://acme/later/a.csv")).error.name).toBe(NOT_YET);
  expect((await look("sftp://other/a.csv")).error.name).toBe("UnknownConnection");
});
