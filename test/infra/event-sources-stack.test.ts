import { expect, test } from "vitest";
import { LOCAL_SITE } from "../../lib/local/site.ts";
import { synth } from "../support/stack.ts";

const { all } = synth(LOCAL_SITE, { islands: { sales: { eventSources: ["shop", "aws.s3"] }, quiet: {} } });

test("only the API and the events function are told the islands' sources", () => {
  const told = all("AWS::Lambda::Function").flatMap(({ Handler, Environment }) => {
    const sources = Environment?.Variables.STEPYARD_EVENT_SOURCES;
    return sources ? [[Handler, JSON.parse(sources)]] : [];
  });
  const sources = { sales: ["shop", "aws.s3"] };
  expect(Object.fromEntries(told)).toEqual({ "api.handler": sources, "events.handler": sources });
});

test("the bus denies Stepyard's source to all but the roles that may put events", () => {
  const senders = all("AWS::IAM::Policy")
    .filter(({ PolicyDocument }) => JSON.stringify(PolicyDocument).includes("events:PutEvents"))
    .map(({ Roles }) => Roles[0].Ref);
  const [{ Statement }] = all("AWS::Events::EventBusPolicy");
  expect(Statement).toMatchObject({
    Effect: "Deny",
    Condition: { "ForAnyValue:StringEquals": { "events:source": ["stepyard"] } },
  });
  const spared = Statement.Condition.ArnNotEquals["aws:PrincipalArn"].map((arn) => arn["Fn::GetAtt"][0]);
  expect(senders).toHaveLength(4);
  expect(spared.sort()).toEqual(senders.sort());
});

test.for([
  [["shop.*"], "matched exactly"],
  [["stepyard"], "start nothing"],
  [Array.from({ length: 200 }, (_, i) => `com.example.system-${i}`), "The largest is `eventSources`"],
])("a list that cannot work is refused (%#)", ([eventSources, cause]) => {
  expect(() => synth(LOCAL_SITE, { islands: { sales: { eventSources } } })).toThrow(cause);
});
