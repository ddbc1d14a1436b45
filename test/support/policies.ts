import { arnOf } from "../../lib/environment/names.ts";

const matches = (patterns, text) =>
  [patterns].flat().some((pattern) => {
    const parts = pattern.split("*").map((part) => part.replace(/[^\w]/g, "\\$&"));
    return new RegExp(`^${parts.join(".*")}$`).test(text);
  });

/** The roles of a template. What CloudFormation would name is called `stepyard`, as in the embedded runtime. */
export function rolesOf(template, site) {
  const { Resources } = template.toJSON();
  const arns = {
    "AWS::DynamoDB::Table": () => arnOf(site, "dynamodb", "table/stepyard"),
    "AWS::S3::Bucket": () => "arn:aws:s3:::stepyard",
    "AWS::Events::EventBus": () => arnOf(site, "events", "event-bus/stepyard"),
    "AWS::SNS::Topic": () => arnOf(site, "sns", "stepyard"),
    "AWS::Lambda::Function": ({ FunctionName }, id) => arnOf(site, "lambda", `function:${FunctionName ?? id}`),
    "AWS::CodeBuild::Project": ({ Name }) => arnOf(site, "codebuild", `project/${Name}`),
    "AWS::IAM::Role": ({ RoleName }, id) => arnOf(site, "iam", `role/${RoleName ?? id}`),
  };
  const resolve = (value) => {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value === "string") return value;
    if (value["Fn::Join"]) return resolve(value["Fn::Join"][1]).join(value["Fn::Join"][0]);
    const id = value.Ref ?? value["Fn::GetAtt"]?.[0];
    if (id === "AWS::Partition") return site.partition;
    return arns[Resources[id]?.Type]?.(Resources[id].Properties, id) ?? `unresolved:${id}`;
  };
  const statements = Object.values(Resources)
    .filter(({ Type }) => /^AWS::IAM::(Managed)?Policy$/.test(Type))
    .flatMap(({ Properties: { Roles, PolicyDocument } }) =>
      PolicyDocument.Statement.map((statement) => ({ ...statement, roles: resolve(Roles) })),
    );

  /** Knows Allow, `*` and StringEquals, which is all that the stack uses. Anything else allows nothing. */
  const allows = (role, { action, resource, context = {} }) =>
    statements.some(
      ({ roles, Effect, Action, Resource, Condition = {} }) =>
        roles.includes(role) &&
        Effect === "Allow" &&
        matches(Action, action) &&
        matches(resolve(Resource), resource) &&
        Object.entries(Condition).every(
          ([operator, pairs]) =>
            operator === "StringEquals" && Object.entries(pairs).every(([key, value]) => context[key] === value),
        ),
    );
  return { resolve, statements, allows };
}
