import { API } from "../../api/contract/api.ts";
import { ApiClient } from "../../api/contract/client.ts";
import type { HttpWire } from "./api/http-wire.ts";
import type { Definition } from "./folder.ts";

/** Sends a definition's code straight to the bucket, unless its island has that already. Gives whether it did. */
export async function uploadCode(wire: HttpWire, { value, code }: Definition): Promise<boolean> {
  if (!code) return false;
  const { content, pinned } = code;
  const body = { island: (value as { island: string }).island, archive: pinned.archive, bytes: content.length };
  const { upload } = (await new ApiClient(wire).call(API.offerCode, { body, isRepeatable: true })).value;
  if (upload) await wire.upload(upload.url, upload.headers, content);
  return upload !== undefined;
}
