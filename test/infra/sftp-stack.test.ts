import { expect, test } from "vitest";
import { rolesOf } from "../support/policies.ts";
import { synth } from "../support/stack.ts";

const site = { environment: "dev", partition: "aws", region: "eu-west-1", account: "123456789012" };
const secrets = { login: "arn:aws:secretsmanager:eu-west-1:123456789012:secret:login-AbCdEf" };
const sftp = { host: "sftp.example.com", user: "feeds", secret: "login", hostKey: `SHA256:${"a".repeat(43)}` };
const stackWith = (more) =>
  synth(site, { islands: { test: { secrets, connections: { acme: { sftp: { ...sftp, ...more } } } } } });

test("each place that moves files is told of an SFTP server, and only the job role reads its secret", () => {
  const { all, template } = stackWith({});
  const { statements, resolve } = rolesOf(template, site);
  const functions = all("AWS::Lambda::Function").filter(({ FunctionName }) => /-(data|script)$/.test(FunctionName));
  const places = [
    ...functions.map(({ Role, Environment }) => [Role, Environment.Variables]),
    ...all("AWS::CodeBuild::Project").map(({ ServiceRole, Environment }) => [
      ServiceRole,
      Object.fromEntries(Environment.EnvironmentVariables.map(({ Name, Value }) => [Name, Value])),
    ]),
  ];
  const role = expect.stringContaining("JobRole");
  expect(
    places.map(([own, { STEPYARD_CONNECTIONS, STEPYARD_SECRETS }]) => [
      resolve(own),
      JSON.parse(STEPYARD_CONNECTIONS),
      JSON.parse(STEPYARD_SECRETS),
    ]),
  ).toEqual(Array(3).fill([role, { acme: { sftp } }, secrets]));
  expect(statements.filter(({ Resource }) => Resource === secrets.login).flatMap(({ roles }) => roles)).toEqual([role]);
});

test("synthesis refuses a secret that is not granted, and a host key that is none", () => {
  expect(() => stackWith({ secret: "other" })).toThrow("one of the island's `secrets`");
  expect(() => stackWith({ hostKey: "any" })).toThrow("host key");
});
