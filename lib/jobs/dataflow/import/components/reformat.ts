import { ident } from "../../../../records/records.ts";
import type { Stream } from "../builder.ts";
import { mappingOf } from "../component.ts";
import type { Component, Converter } from "../component.ts";
import { columnsOf, transformOf } from "../ctl/transform.ts";
import { undecided } from "../remarks.ts";

export function transformCode(component: Component, name = "transform"): string | undefined {
  if (component.raw(`${name}Class`)) undecided("Its transformation is a Java class. Write it as a MAP or an SQL node.");
  return component.code(name, `${name}URL`);
}

export const reformat: Converter = (component) => {
  const code = transformCode(component) ?? undecided("It has no transformation. Write a MAP.");
  const inputs = [{ structure: component.structureIn(), column: ident }];
  const outputs = new Map(component.ports.map((port) => [port, component.structureOut(port)]));
  const { assigned, port: chosen } = transformOf(code, "transform", { inputs, outputs }, component.context);
  if (outputs.size === 0 || (chosen !== undefined && (outputs.size > 1 || !outputs.has(chosen))))
    undecided(
      "It has an output port that gets no records, or sends them to one that has no edge. Mend that, and import again.",
    );
  const streams: Stream[] = [];
  for (const [port, structure] of outputs) {
    const mapping = mappingOf(columnsOf(structure, assigned.get(port)));
    const made =
      streams.length === 0
        ? component.main("MAP", mapping, component.input())
        : component.extra(`port${port}`, "MAP", mapping, component.input());
    streams[port] = { ...made, structure };
  }
  return streams;
};

export const generator: Converter = (component) => {
  const code =
    transformCode(component, "generate") ??
    undecided("It generates records from a pattern. Write a GENERATOR with a `template`.");
  const structure = component.structureOut();
  const { assigned, port = 0 } = transformOf(
    code,
    "generate",
    { inputs: [], outputs: new Map([[0, structure]]) },
    component.context,
  );
  const count = component.count("recordsNumber");
  if (count === undefined || port !== 0)
    undecided("It does not say how many records go to port 0. Write a GENERATOR with a `count`.");
  const template = Object.fromEntries(columnsOf(structure, assigned.get(0)));
  return [{ ...component.main("GENERATOR", { count, template }), structure }];
};
