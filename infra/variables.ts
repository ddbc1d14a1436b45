import { Stack, Tokenization } from "aws-cdk-lib";
import type { Construct } from "constructs";
import type { Variables } from "../lib/environment/variables.ts";
import type { Shared } from "./function.ts";

const MOST_BYTES = 4096;
/** What is allowed for a name or an ARN that is known only on deploying. */
const TOKEN_BYTES = 128;

/** What every function and runner is told. */
export function variablesOf(scope: Construct, { site, storage, alerts }: Shared): Variables {
  return {
    STEPYARD_SITE: Stack.of(scope).toJsonString(site),
    STEPYARD_TABLE: storage.table.tableName,
    STEPYARD_BUCKET: storage.bucket.bucketName,
    STEPYARD_BUS: storage.bus.eventBusName,
    STEPYARD_TOPIC: alerts.topicArn,
  };
}

function bytesOf(value: unknown): number {
  const text = JSON.stringify(value);
  const { tokens } = Tokenization.reverseString(text);
  return tokens.reduce((bytes, token) => bytes + TOKEN_BYTES - token.toString().length, Buffer.byteLength(text));
}

/** Lambda measures the variables as one JSON object, and would refuse them only in the middle of a deployment. */
export function checkSize(functionPath: string, variables: Variables): void {
  const bytes = bytesOf(variables);
  if (bytes <= MOST_BYTES) return;
  const [[largest] = []] = Object.entries(variables).sort(([, a], [, b]) => bytesOf(b) - bytesOf(a));
  const key = largest
    ?.replace("STEPYARD_", "")
    .toLowerCase()
    .replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  const remedy =
    key === "access" ? "Use fewer grants, each for a shared role or a group" : "Shorten it, or split it up";
  throw new Error(
    `The settings of the function ${functionPath} take about ${bytes} bytes, and Lambda's limit is ${MOST_BYTES}. ` +
      `The largest is \`${key}\`. ${remedy}.`,
  );
}
