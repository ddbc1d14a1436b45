import * as z from "zod";
import { defineNode, expressions, ports } from "../../node-type.ts";

const fields = {
  count: z.int().min(0).max(1e9).default(1),
  template: expressions.describe("For each column, SQL in which n is the record's number"),
};

export const generator = defineNode(fields, {
  type: "GENERATOR",
  description: "Makes records from a template",
  ports: ports(0, 0, 1),
  async read(work, { count, template }, metadata) {
    const { compute, computed } = await import("../../columns.ts");
    const numbers = { sql: `FROM range(1, ${count + 1}) AS numbers(n)`, columns: [{ name: "n", type: "BIGINT" }] };
    const columns = Object.entries(template).map(([name, expression]) => computed(work, name, expression));
    return work.conformed(await compute(work, columns, numbers), metadata);
  },
});
