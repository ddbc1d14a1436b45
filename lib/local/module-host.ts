import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { HANDLER_THREW } from "./programs.ts";

// The process in which a user's module handles one event. Its arguments are the module, the input and the output file.

type Handler = (event: unknown, context: object) => unknown;

const [path, input, output] = process.argv.slice(2) as [string, string, string];

function end(status: number, reply: unknown): void {
  writeFileSync(output, JSON.stringify(reply) ?? "null");
  process.stdout.write("", () => process.stderr.write("", () => process.exit(status)));
}

try {
  const loaded = (await import(pathToFileURL(path).href)) as {
    handler?: Handler;
    default?: Handler & { handler?: Handler };
  };
  const handler = loaded.handler ?? loaded.default?.handler ?? loaded.default;
  if (typeof handler !== "function")
    throw Object.assign(new Error(`${path} exports no \`handler\`.`), { name: "Runtime.HandlerNotFound" });
  const deadline = Date.now() + 900_000;
  const context = {
    functionName: basename(path),
    awsRequestId: randomUUID(),
    getRemainingTimeInMillis: (): number => deadline - Date.now(),
  };
  end(0, await handler(JSON.parse(readFileSync(input, "utf8")), context));
} catch (error) {
  console.error(error);
  const { name, message } = error instanceof Error ? error : { name: typeof error, message: String(error) };
  end(HANDLER_THREW, { errorType: name, errorMessage: message });
}
