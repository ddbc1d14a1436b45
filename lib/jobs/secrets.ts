import type { Services } from "../services.ts";
import { JobFailure } from "./job.ts";
import type { JobRequest } from "./job.ts";

const MASK = "***";

/** Reads the step's secrets, by the names under which its job gets them. This runs where the job does, under its role. */
export async function readSecrets(
  { aws, grantsOf }: Services,
  { island, secrets = {} }: JobRequest,
): Promise<Record<string, string>> {
  const read = async ([name, alias]: [string, string]): Promise<[string, string]> => {
    const id = grantsOf(island).secretId(alias);
    if (id === undefined)
      throw new JobFailure("UnknownSecret", `This environment grants the island ${island} no secret ${alias}.`);
    const value = await aws.secrets.read(id);
    if (!value) throw new JobFailure("UnknownSecret", `The secret ${alias} has no value in ${id}.`);
    return [name, value];
  };
  return Object.fromEntries(await Promise.all(Object.entries(secrets).map(read)));
}

/** Takes secrets out of what a job gives back, in the forms in which they usually slip out. */
export class Redactor {
  private readonly forms: string[];

  constructor(values: readonly string[] = []) {
    const formsOf = (value: string): string[] => [
      value,
      JSON.stringify(value).slice(1, -1),
      encodeURIComponent(value),
      new URLSearchParams({ v: value }).toString().slice(2),
      ...[value, `${value}\n`].map((text) => Buffer.from(text).toString("base64").replace(/=+$/, "")),
      ...value
        .split("\n")
        .map((line) => line.trim())
        .filter((line) => line.length >= 8),
    ];
    this.forms = [...new Set(values.flatMap(formsOf))].sort((a, b) => b.length - a.length);
  }

  /** The length of the longest form. */
  get reach(): number {
    return this.forms[0]?.length ?? 0;
  }

  redact(text: string): string {
    return this.forms.reduce((clean, form) => clean.replaceAll(form, MASK), text);
  }
}
