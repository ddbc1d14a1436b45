import { Tokenization } from "aws-cdk-lib";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { rootOf } from "../lib/environment/buckets.ts";
import type { Site } from "../lib/environment/names.ts";

type Buckets = Readonly<Record<string, string>>;

const BUCKET_NAME = /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/;
/** As CloudFormation names the bucket of this environment, or of another. */
const STEPYARDS_OWN = /stepyard.*storagebucket/;

function problemOf(url: string): string | undefined {
  // A bucket's name may be another construct's, and so be known only on deploying.
  const { tokens } = Tokenization.reverseString(url);
  const root = rootOf(tokens.reduce((text, token) => text.replace(token.toString(), "unresolved"), url));
  if (!root || !BUCKET_NAME.test(root.Bucket)) return "This must be s3://BUCKET or s3://BUCKET/PREFIX.";
  if (/[*?]|\$\{/.test(root.prefix)) return "IAM would read *, ? or ${ as a pattern. Give a plain prefix.";
  if (/(^|\/)\.\.?\//.test(root.prefix)) return "Give a prefix with no . or .. in its path.";
  if (STEPYARDS_OWN.test(root.Bucket)) return "This is Stepyard's own bucket, which holds every island's documents.";
  return undefined;
}

export function bucketProblems(buckets: Buckets): string[] {
  return Object.entries(buckets).flatMap(([alias, url]) => {
    const problem = problemOf(url);
    return problem ? [`buckets.${alias}: ${problem}`] : [];
  });
}

/** PutObject covers the steps of a multipart upload. Without the list, a missing file could not be told from a forbidden one. */
export function bucketRights({ partition }: Site, buckets: Buckets): PolicyStatement[] {
  return Object.values(buckets)
    .flatMap((url) => rootOf(url) ?? [])
    .flatMap(({ Bucket, prefix }) => [
      new PolicyStatement({
        actions: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"],
        resources: [`arn:${partition}:s3:::${Bucket}/${prefix}*`],
      }),
      new PolicyStatement({
        actions: ["s3:ListBucket"],
        resources: [`arn:${partition}:s3:::${Bucket}`],
        conditions: prefix ? { StringLike: { "s3:prefix": `${prefix}*` } } : undefined,
      }),
    ]);
}
