import { readdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";

interface Manifest {
  name: string;
  version: string;
  license?: string;
  author?: string | { name: string };
}

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^(licen[cs]e|copying|notice)/i;
const RULE = "-".repeat(80);

async function noticeOf(folder: string): Promise<[title: string, text: string]> {
  const { name, version, license, author } = JSON.parse(
    await readFile(join(folder, "package.json"), "utf8"),
  ) as Manifest;
  const files = (await readdir(folder)).filter((file) => LEGAL_FILE.test(file)).sort();
  const texts = await Promise.all(files.map(async (file) => (await readFile(join(folder, file), "utf8")).trim()));
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, but names no license.`);
  const by = author ? ` by ${typeof author === "string" ? author : author.name}` : "";
  return [
    `${name} ${version}${license ? ` (${license})` : ""}`,
    texts.join("\n\n") || `Published${by} under the license ${license}. The package holds no license file.`,
  ];
}

/** Writes the licenses and notices of the packages that these bundled files belong to. */
export async function writeNotices(folder: string, files: readonly string[]): Promise<void> {
  const packages = new Set(
    files.flatMap((file) => PACKAGE_FOLDER.exec(file.replace("\0", ""))?.[0] ?? []).map((each) => resolve(each)),
  );
  const notices = new Map(await Promise.all([...packages].map(noticeOf)));
  // Many packages share one text, as those of the AWS SDK do.
  const byText = new Map<string, string[]>();
  for (const [title, text] of [...notices].sort(([a], [b]) => (a < b ? -1 : 1)))
    byText.set(text, [...(byText.get(text) ?? []), title]);
  const sections = [...byText].map(([text, titles]) => `${RULE}\n${titles.join("\n")}\n${RULE}\n\n${text}\n`);
  await writeFile(
    join(folder, "THIRD-PARTY-NOTICES.txt"),
    ["Stepyard's bundles hold code from these packages.\n", ...sections].join("\n"),
  );
}
