import { existsSync } from "node:fs";
import { join, resolve } from "node:path";

/** A path in the reference kit, which holds test data and tools that are not Stepyard's to ship. */
export function inKit(path) {
  const found = resolve(join(process.env.STEPYARD_KIT ?? "../shared", path));
  if (!existsSync(found))
    throw new Error(`There is no ${found}. Set STEPYARD_KIT to the reference kit; see docs/testing.md.`);
  return found;
}
