import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";

const ZIP = `
import json, sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as wheel:
    for name, text in json.load(sys.stdin).items():
        entry = zipfile.ZipInfo(name)
        entry.external_attr = 0o100755 << 16
        wheel.writestr(entry, text)`;

/** Writes a wheel with these files into the folder, so that no test needs a package index. */
export function makeWheel(folder: string, name: string, version: string, files: Record<string, string>): void {
  const info = `${name}-${version}.dist-info`;
  const all = {
    ...files,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`,
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
  };
  const record = [...Object.keys(all), `${info}/RECORD`].map((path) => `${path},,\n`).join("");
  mkdirSync(folder, { recursive: true });
  execFileSync("python3", ["-c", ZIP, join(folder, `${name}-${version}-py3-none-any.whl`)], {
    input: JSON.stringify({ ...all, [`${info}/RECORD`]: record }),
  });
}
