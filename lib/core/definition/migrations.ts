import { isRecord } from "./shape.ts";

// A stored definition keeps its meaning. Where a release changes a default, its migration writes the old one out.

type Written = Record<string, unknown>;

interface Migration {
  /** For a pipeline's own keys. */
  pipeline(written: Written): Written;
  /** For the `with` of a step or a catalog job, by its type. */
  settings: Record<string, (written: Written) => Written>;
}

const replacingTable = (settings: Written): Written =>
  isRecord(settings.to) && "table" in settings.to ? { ...settings, mode: "replace" } : settings;

const normalising = (rule: Written): Written => (rule.type === "hash" ? { ...rule, normalise: true } : rule);

const samplingWholeRows = (settings: Written): Written => ({ ...settings, sampleColumns: "*" });

const afterAnyVerdict = (trigger: Written): Written =>
  "pipeline" in trigger ? { ...trigger, verdict: ["OK", "WARNING", "KO"] } : trigger;

/** The first leads from format 1 to format 2, and so on. */
const MIGRATIONS: readonly Migration[] = [
  {
    pipeline: (written) =>
      Array.isArray(written.on) ? { ...written, on: (written.on as Written[]).map(afterAnyVerdict) } : written,
    settings: {
      sql: replacingTable,
      mask: (settings) => ({
        ...replacingTable(settings),
        keep: "*",
        rules: (settings.rules as Written[]).map(normalising),
      }),
      quality: samplingWholeRows,
      matching: (settings) => ({ ...samplingWholeRows(settings), localTimes: true }),
    },
  },
];

/** The format of what this release stores. */
export const FORMAT = MIGRATIONS.length + 1;

function migrateSteps(written: Written, migration: Migration): Written {
  if (Array.isArray(written.steps))
    return { ...written, steps: (written.steps as Written[]).map((step) => migrateSteps(step, migration)) };
  const migrate = migration.settings[String(written.type)];
  return migrate && isRecord(written.with) ? { ...written, with: migrate(written.with) } : written;
}

/** Brings a pipeline or a catalog job, as it was written, from the format in which it was stored to the present one. */
export function migrated<T extends object>(definition: T, format: number): T {
  if (format > FORMAT) throw new Error(`This was stored in format ${format}, by a later release. Upgrade Stepyard.`);
  return MIGRATIONS.slice(format - 1).reduce(
    (written, migration) => migrateSteps(migration.pipeline(written), migration),
    definition as Written,
  ) as T;
}
