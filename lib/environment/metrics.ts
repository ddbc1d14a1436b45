/** Stepyard's own metrics, by the status in which a run ends. Each is billed for the hours in which it has a value. */
export const METRICS = { namespace: "Stepyard", byStatus: { OK: "RunsSucceeded", ERROR: "RunsFailed" } } as const;
