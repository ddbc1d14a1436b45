import { execFileSync } from "node:child_process";

/** The command, and the programs that run in processes of their own, are tested in their built form. */
export function setup() {
  execFileSync("npm", ["run", "--silent", "build"], { stdio: "inherit" });
}
