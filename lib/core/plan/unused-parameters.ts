import type { Warning } from "../../base/problems.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { fieldsRead, paramsReadByJob, runParamsReadBy, templateNames } from "./reads.ts";

export function unusedParameters({ params = {}, output, steps }: Pipeline): Warning[] {
  const inDefaults = templateNames(params);
  const all = [...steps.map(runParamsReadBy), fieldsRead(output ? [output] : [], "params")];
  const warning = (name: string, owner: string): Warning => ({
    code: "unused-parameter",
    message: `Nothing reads the parameter "${name}" of ${owner}.`,
    remedy: `Use it as \${${name}} in a setting or as $params.${name} in an expression, or remove it.`,
  });
  return [
    ...Object.keys(params)
      .filter((name) => !inDefaults.has(name) && !all.some((reads) => reads(name)))
      .map((name) => {
        const hider = steps.find((step) => Object.hasOwn(step.params, name))?.id;
        const remedy = `"${hider}" has its own "${name}", which hides it. Remove one of the two.`;
        return { ...warning(name, "the pipeline"), ...(hider && { remedy }) };
      }),
    // A child is given all of its step's parameters.
    ...steps
      .filter(({ job }) => !job?.runsChild)
      .flatMap((step) => {
        const reads = paramsReadByJob(step);
        const [first, ...others] = Object.keys(step.params).filter((name) => !reads(name));
        const nor = others.length > 0 ? `, nor ${others.map((name) => `"${name}"`).join(", ")}` : "";
        return first === undefined ? [] : [{ ...warning(first, `"${step.id}"${nor}`), step: step.id }];
      }),
  ];
}
