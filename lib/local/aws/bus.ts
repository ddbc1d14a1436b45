import { randomUUID } from "node:crypto";
import { jsonService, ServiceError } from "./transport.ts";
import type { Responder } from "./transport.ts";

export interface BusEvent {
  id?: string;
  resources?: string[];
  source: string;
  "detail-type": string;
  detail: Record<string, unknown>;
}

/** EventBridge: AWS's own events and Stepyard's, to whoever listens. */
export class LocalBus {
  private readonly listeners = new Set<(event: BusEvent) => void>();

  readonly respond: Responder = jsonService({
    PutEvents: ({
      Entries,
    }: {
      Entries: { Source: string; DetailType: string; Detail: string; Resources?: string[] }[];
    }) => {
      if (Entries.length < 1 || Entries.length > 10)
        throw new ServiceError("ValidationException", "PutEvents takes 1 to 10 entries.");
      for (const { Source, DetailType, Detail, Resources = [] } of Entries) {
        this.emit({
          id: randomUUID(),
          resources: Resources,
          source: Source,
          "detail-type": DetailType,
          detail: JSON.parse(Detail) as BusEvent["detail"],
        });
      }
      return { FailedEntryCount: 0, Entries: Entries.map(() => ({ EventId: randomUUID() })) };
    },
  });

  listen(listener: (event: BusEvent) => void): void {
    this.listeners.add(listener);
  }

  emit(event: BusEvent): void {
    for (const listener of this.listeners) listener(event);
  }
}
