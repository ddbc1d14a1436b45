import * as z from "zod";

/** By the name in a step's `image`: a repository, with no tag. */
export const imagesSchema = z.record(
  z.string().regex(/^[a-z0-9][a-z0-9_-]{0,63}$/, {
    error: "This is not a name for an image.\nUse up to 64 lower-case letters, digits, - or _.",
  }),
  z.string().regex(/^[a-z0-9][\w.-]*(:\d+(?=\/))?(\/[\w.-]+)*$/, {
    error: "This is not a repository.\nGive it with no tag, which is the step's to choose.",
  }),
);

export interface EcrRepository {
  registry: string;
  account: string;
  region: string;
  name: string;
}

/** Its parts may be CDK tokens, which have dots in them. */
export function ecrRepositoryOf(uri: string): EcrRepository | undefined {
  const [, registry, account = "", region = "", name = ""] =
    /^(([^/]+)\.dkr\.ecr\.(\$\{[^}]+\}|[a-z0-9-]+)\.(?:amazonaws\.com(?:\.cn)?|\$\{[^}]+\}))\/([^*?]+)$/.exec(uri) ??
    [];
  return registry === undefined ? undefined : { registry, account, region, name };
}
