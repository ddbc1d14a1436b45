import { readdirSync } from "node:fs";
import { describeCases } from "../support/case-files.ts";

for (const folder of ["test/cases", ...readdirSync("examples").map((name) => `examples/${name}`)]) {
  for (const name of readdirSync(folder).filter((each) => /\.json$|\.test\.yaml$/.test(each)))
    await describeCases(`${folder}/${name}`);
}
