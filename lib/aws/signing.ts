import { Sha256 } from "@aws-crypto/sha256-js";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { SignatureV4 } from "@smithy/signature-v4";
import type { Authorize } from "../base/http-request.ts";

/** Signs for API Gateway with Signature Version 4 and the usual chain of AWS credentials. */
export function signer(region: string): Authorize {
  const signature = new SignatureV4({ service: "execute-api", region, credentials: defaultProvider(), sha256: Sha256 });
  return async ({ method, url, headers, body }) => {
    const signed = await signature.sign({
      method,
      protocol: url.protocol,
      hostname: url.hostname,
      // The signer takes the path as it is sent, and encodes it once more as AWS does. It takes the query decoded.
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers: { ...headers, host: url.host },
      body,
    });
    // `fetch` writes this one itself.
    delete signed.headers.host;
    return signed.headers;
  };
}
