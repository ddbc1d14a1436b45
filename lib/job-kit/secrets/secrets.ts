import { parseDocument } from "../documents.ts";
import { JobFailure } from "../failure.ts";
import type { JobServices } from "../job-services.ts";
import type { JobRequest } from "../request.ts";
import { holdsSecret } from "./redactor.ts";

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

/** An output is stored and handed on, and masking would change its data. So one that holds a secret fails its step. */
export function refuseSecretsIn(
  output: string,
  { secrets = {} }: JobRequest,
  values: Record<string, string>,
  redact: (text: string) => string,
): void {
  if (Object.keys(values).length > 0) parseDocument(output, "The output", redact);
  for (const [name, value] of Object.entries(values)) {
    if (holdsSecret(output, value))
      throw new JobFailure(
        SECRET_IN_OUTPUT,
        `The output holds the secret ${secrets[name]}, so it is not kept. Leave the secret out of it. If the value is no secret, pass it as a parameter.`,
      );
  }
}
