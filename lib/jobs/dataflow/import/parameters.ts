import { LIMITS } from "../../../base/limits.ts";
import { quote } from "../../../base/problems.ts";
import { paramsSchema, paramText } from "../../../core/definition/params/schema.ts";
import { holdsPassword, isConfidentialName, withoutLogin } from "./passwords.ts";
import { innerXml, WORKSPACE } from "./project.ts";
import type { Project } from "./project.ts";
import { propertiesOf } from "./properties.ts";
import { undecided } from "./remarks.ts";
import type { Remarks } from "./remarks.ts";
import { childrenOf, settingsOf } from "./xml.ts";
import type { Element } from "./xml.ts";

export const REFERENCE = /\$\{([A-Za-z_]\w*)\}/g;

interface Parameter {
  /** Absent if it is confidential, or has none. */
  value?: string;
  /** Why its value is not known. */
  doubt?: string;
}

const PARAMS = paramsSchema(paramText);

const canBeKept = (name: string): boolean => PARAMS.safeParse({ [name]: "" }).success;

/** A graph's parameters. Clover pastes their text into any setting, and Stepyard only into some, and never as code. */
export class Parameters {
  private readonly byName = new Map<string, Parameter>();
  private readonly resolved = new Map<string, string>();

  constructor(
    elements: readonly Element[],
    private readonly project: Project,
    remarks: Remarks,
  ) {
    const files = elements.flatMap(({ attributes: { fileURL } }) => fileURL ?? []);
    for (const element of elements) if (element.attributes.fileURL === undefined) this.defineBy(element);
    for (const url of files)
      remarks.attempt(`Parameter file ${quote(withoutLogin(url))}`, () => this.load(this.pathOf(url)));
    if (files.some((url) => url.endsWith(WORKSPACE)) || !project.has(WORKSPACE)) return;
    const named = new Map(this.byName);
    remarks.attempt(`Parameter file ${quote(WORKSPACE)}`, () => this.load(WORKSPACE));
    for (const [name, parameter] of named) this.byName.set(name, parameter);
  }

  /** The text with the value of each parameter that has one. */
  filled(text: string, within: readonly string[] = []): string {
    let length = 0;
    return text.replace(REFERENCE, (reference, name: string) => {
      const value = this.valueOf(name, within) ?? reference;
      if ((length += value.length) > LIMITS.definitionBytes)
        undecided("Its parameters make too long a text. Shorten them.");
      return value;
    });
  }

  /** For a setting that cannot use a parameter in Stepyard. */
  settled(text: string): string {
    const filled = this.filled(text);
    const [missing] = filled.match(REFERENCE) ?? [];
    return missing
      ? undecided(
          `It needs the value of ${missing}, which has none or is confidential. Give it one in the graph, and import again.`,
        )
      : filled;
  }

  /** Keeps each reference that Stepyard will fill to the same effect, as `isPlain` judges by its value. */
  kept(text: string, isPlain: (value: string) => boolean): string {
    return text.replace(REFERENCE, (reference, name: string) => {
      const value = this.valueOf(name);
      if (canBeKept(name) && (value === undefined || isPlain(value))) return reference;
      return value === undefined ? this.settled(reference) : value;
    });
  }

  /** The pipeline's `params`: those that the text uses, directly or not. Null makes one required. */
  usedIn(text: string): Record<string, string | null> {
    const used = new Map<string, string | null>();
    const texts = [text];
    for (const each of texts)
      for (const [, name = ""] of each.matchAll(REFERENCE)) {
        if (used.has(name)) continue;
        const { value, doubt } = this.byName.get(name) ?? {};
        const inner = doubt
          ? undefined
          : value?.replace(REFERENCE, (reference, other: string) =>
              canBeKept(other) ? reference : (this.resolved.get(other) ?? reference),
            );
        used.set(name, inner?.replaceAll("$[", () => "$$[") ?? null);
        texts.push(inner ?? "");
      }
    return Object.fromEntries(used);
  }

  /** With those that it uses filled in. */
  valueOf(name: string, within: readonly string[] = []): string | undefined {
    const { value, doubt } = this.byName.get(name) ?? {};
    if (doubt)
      undecided(
        `It uses the parameter ${name}, which ${doubt}. Give it one plain value in the graph, and import again.`,
      );
    if (within.includes(name) || within.length > LIMITS.nesting)
      undecided(
        `It uses the parameter ${name}, which refers to itself or is nested too deeply. Give it a plain value, and import again.`,
      );
    if (value !== undefined && !this.resolved.has(name)) this.resolved.set(name, this.filled(value, [...within, name]));
    return this.resolved.get(name);
  }

  /** The project's folder is where the first parameter file is looked for, before any file has defined it. */
  private pathOf(url: string): string {
    return this.settled(this.byName.has("PROJECT") ? url : url.replace("${PROJECT}", "."));
  }

  private load(url: string): void {
    // Java reads the old form as Latin-1, whatever it was saved in.
    const text = this.project.text(url, "latin1");
    if (!text.trimStart().startsWith("<")) {
      for (const [name, value] of propertiesOf(text)) this.define(name, { value });
      return;
    }
    const [list] = childrenOf(innerXml(`The file ${quote(url)}`, this.project.text(url)), "GraphParameters");
    if (!list) undecided("It has no <GraphParameters> element. Mend it, and import again.");
    for (const element of childrenOf(list, "GraphParameter")) this.defineBy(element);
  }

  private defineBy(element: Element): void {
    const { name, value, secure, dynamicValue } = settingsOf(element);
    if (name === undefined) return;
    if (dynamicValue) this.define(name, { doubt: "is computed by CTL" });
    else this.define(name, { value: secure?.toLowerCase() === "true" ? undefined : value });
  }

  private define(name: string, given: Parameter): void {
    const isConfidential = isConfidentialName(name) || given.value?.startsWith("enc#") || holdsPassword(given.value);
    const parameter = isConfidential ? {} : /`.*`/s.test(given.value ?? "") ? { doubt: "is computed by CTL" } : given;
    const earlier = this.byName.get(name);
    const differs = earlier && (earlier.value !== parameter.value || earlier.doubt !== parameter.doubt);
    this.byName.set(name, differs ? { doubt: "is defined twice, with different values" } : parameter);
    this.resolved.clear();
  }
}
