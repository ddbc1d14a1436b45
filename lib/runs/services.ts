import type { CatalogServices } from "../catalog/services.ts";
import type { AccessRules } from "../environment/access.ts";
import type { ExecutorChoice } from "./executor.ts";
import type { Run } from "./run.ts";

/** Is told of a run that has been closed. It is called again until all listeners have got through, so it must be safe to repeat. */
export type RunEndListener = (services: Services, run: Run) => Promise<void>;

/** All that the functions work with. functions/wiring.ts puts it together. */
export interface Services extends CatalogServices {
  access: AccessRules;
  /** How long a run is kept after its end. */
  retentionDays: number;
  /** Whether islands have machines for jobs on other AWS services. Not on a laptop. */
  hasServiceMachines?: boolean;
  /** What follows the end of a run, in order. */
  onRunEnd: readonly RunEndListener[];
  /** Chooses where a unit's work is done. */
  executorOf: ExecutorChoice;
}
