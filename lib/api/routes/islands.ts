import { tooLarge } from "../../core/definition/source.ts";
import { inputText } from "../../core/messages/start.ts";
import { postEvent } from "../../triggers/events.ts";
import type { ISLAND_ROUTES } from "../contract/islands.ts";
import { reply } from "../handler.ts";
import type { Handlers } from "../handler.ts";
import { pageOf, pageRequestOf } from "../paging.ts";

/** EventBridge takes 256 KiB for an entry, with its envelope. */
const MOST_DETAIL_BYTES = 240 * 1024;

export const ISLAND_HANDLERS: Handlers<typeof ISLAND_ROUTES> = {
  async postEvent(services, { body, authorize }) {
    const posting = body();
    if (Buffer.byteLength(inputText(posting.detail) ?? "") > MOST_DETAIL_BYTES)
      throw tooLarge(MOST_DETAIL_BYTES, "The detail");
    await authorize(posting.island);
    await postEvent(services, posting);
    return reply(202, {});
  },
  async listAudit({ store }, { query, authorize }) {
    await authorize(query.island);
    return reply(
      200,
      pageOf(await store.audit.page(query.island, pageRequestOf(query)), (entry) => entry),
    );
  },
};
