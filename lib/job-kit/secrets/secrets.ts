import { parseDocument } from "../documents.ts";
import { JobFailure } from "../failure.ts";
import type { JobServices } from "../job-services.ts";
import type { JobRequest } from "../request.ts";
import { holdsSecret, Redactor } from "./redactor.ts";

export const SECRET_IN_OUTPUT = "SecretInOutput";

/** This runs where the job does, under its role. */
export async function readSecret({ aws, grantsOf }: JobServices, island: string, alias: string): Promise<string> {
  const id = grantsOf(island).secretId(alias);
  if (id === undefined)
    throw new JobFailure("UnknownSecret", `This environment grants the island ${island} no secret ${alias}.`);
  const value = await aws.secrets.read(id);
  if (!value) throw new JobFailure("UnknownSecret", `The secret ${alias} has no value in ${id}.`);
  return value;
}

/** Reads the step's secrets, by the names under which its job gets them. */
export async function readSecrets(
  services: JobServices,
  { island, secrets = {} }: JobRequest,
): Promise<Record<string, string>> {
  const read = async ([name, alias]: [string, string]): Promise<[string, string]> => [
    name,
    await readSecret(services, island, alias),
  ];
  return Object.fromEntries(await Promise.all(Object.entries(secrets).map(read)));
}

/** A full line of it, which may go on. */
const WRAPPED_BASE64 = /[\w+/-]{60}\r?\n$/;

/** The secrets that an attempt has been given so far. */
export class HiddenValues {
  redactor: Redactor;
  private readonly aliases = new Map<string, string>();

  /** `handedOn` are hidden like secrets, but may be in its output. */
  constructor(private readonly handedOn: readonly string[] = []) {
    this.redactor = new Redactor(handedOn);
  }

  private get values(): string[] {
    return [...this.handedOn, ...this.aliases.keys()];
  }

  add(alias: string, value: string): void {
    this.aliases.set(value, alias);
    this.redactor = new Redactor(this.values);
  }

  /** The start of a growing log that nothing which follows can turn into a secret. Most forms of one fit on a line. */
  settledPartOf(log: string): string {
    if (this.values.length === 0) return log;
    // A progress bar ends its lines with a carriage return alone.
    let text = log.slice(0, Math.max(log.lastIndexOf("\n"), log.slice(0, -1).lastIndexOf("\r")) + 1);
    while (WRAPPED_BASE64.test(text.slice(-62))) text = text.slice(0, text.lastIndexOf("\n", text.length - 2) + 1);
    const starts = this.values.flatMap((value) =>
      [...value.trimEnd().matchAll(/[\r\n]/g)].map(({ index }) => value.slice(0, index + 1)),
    );
    return text.slice(
      0,
      text.length - Math.max(0, ...starts.map((start) => (text.endsWith(start) ? start.length : 0))),
    );
  }

  /** An output is stored and handed on, and masking would change its data. So one that holds a secret fails its step. */
  refuseIn(output: string): void {
    if (this.aliases.size > 0) parseDocument(output, "The output", (text) => this.redactor.redact(text));
    for (const [value, alias] of this.aliases) {
      if (holdsSecret(output, value))
        throw new JobFailure(
          SECRET_IN_OUTPUT,
          `The output holds the secret ${alias}, so it is not kept. Leave the secret out of it. If the value is no secret, pass it as a parameter.`,
        );
    }
  }
}
