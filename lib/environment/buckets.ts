export const S3_URL = /^s3:\/\/([^/]+)\/*(.*)$/is;

/** What a grant in S3 covers. The prefix is empty or ends in a slash, so that `finance` does not cover `finance-eu`. */
export function rootOf(url: string): { Bucket: string; prefix: string } | undefined {
  const [, Bucket, prefix = ""] = S3_URL.exec(url) ?? [];
  return Bucket === undefined ? undefined : { Bucket, prefix: prefix.replace(/([^/])\/*$/, "$1/") };
}
