import { readFile } from "node:fs/promises";
import { parse } from "csv-parse/sync";

const COLUMNS = ["order_id", "customer", "amount"];

export async function handler({ file = "orders.csv" }) {
  const text = new TextDecoder("utf-8", { fatal: true }).decode(await readFile(file));
  const orders = parse(text, {
    record_delimiter: ["\r\n", "\n", "\r"],
    trim: true,
    skip_empty_lines: true,
    skip_records_with_empty_values: true,
    columns(names) {
      const header = names.map((name) => name.toLowerCase());
      const missing = COLUMNS.filter((column) => !header.includes(column));
      if (missing.length > 0)
        throw new Error(`The first line of ${file} must name ${missing.join(", ")}, between commas.`);
      return header;
    },
  });
  console.log(`Read ${orders.length} orders from ${file}`);
  return { file, orders };
}
