// What `npm test` leaves to `npm run test:slow`. A file in which nearly all is slow is named *.slow.test.ts instead.

/** For a test that takes about half a second or more for each of its cases. */
export const SLOW = { tags: ["slow"] };

/** For a test that takes its number of cases from `seedCount`. Both suites run it. */
export const SEEDED = { tags: ["seeded"] };

export const IS_FULL = process.env.STEPYARD_FULL === "1";

/** STEPYARD_SEEDS overrides both counts. */
export function seedCount(quick, full) {
  return Number(process.env.STEPYARD_SEEDS ?? (IS_FULL ? full : quick));
}
