import { mermaidOf } from "../core/flow/mermaid.ts";
import { EXIT, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";
import { examineFile } from "./validate.ts";

export interface GraphOptions {
  markdown?: boolean;
  json?: boolean;
}

export async function graph(file: string, { markdown, json }: GraphOptions): Promise<ExitStatus> {
  const mermaid = mermaidOf((await examineFile(file)).pipeline);
  if (json) printJson({ mermaid });
  else say(markdown ? `\`\`\`mermaid\n${mermaid}\`\`\`` : mermaid.trimEnd());
  return EXIT.ok;
}
