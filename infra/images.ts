import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { ecrRepositoryOf } from "../lib/environment/images.ts";
import type { Site } from "../lib/environment/names.ts";

type Images = Readonly<Record<string, string>>;

export function imageProblems(where: string, images: Images = {}): string[] {
  return Object.entries(images)
    .filter(([, uri]) => !ecrRepositoryOf(uri))
    .map(([alias]) => `${where}.${alias}: This must be ACCOUNT.dkr.ecr.REGION.amazonaws.com/REPOSITORY.`);
}

/** Pulling only. IAM has no resource for a login, which by itself allows nothing. */
export function imageRights({ partition }: Site, images: Images): PolicyStatement[] {
  const resources = Object.values(images)
    .flatMap((uri) => ecrRepositoryOf(uri) ?? [])
    .map(({ region, account, name }) => `arn:${partition}:ecr:${region}:${account}:repository/${name}`);
  if (resources.length === 0) return [];
  return [
    new PolicyStatement({ actions: ["ecr:GetAuthorizationToken"], resources: ["*"] }),
    new PolicyStatement({
      actions: ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"],
      resources,
    }),
  ];
}
