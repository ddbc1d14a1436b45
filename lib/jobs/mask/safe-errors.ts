import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { ConnectionError } from "../../job-kit/http/exchange.ts";
import type { Mask } from "./schema.ts";

// Readers, DuckDB and databases quote the values that they refuse. So a mask job passes on only what is known to hold
// none. Even a column's name is a value, in a file that lacks its header.

/** Its message is made from the definition alone. */
export class MaskFailure extends JobFailure {}

/** These come before any data is read. */
const HARMLESS = /^(FileNotFound|BucketNotGranted|UnknownSecret|UnknownConnection|InvalidConnection|InvalidSetting)$/;
/** These are about requests and pages, and quote nothing of an answer. */
const OF_REQUESTS =
  /^(HostNotGranted|RateLimited|AnswerTooLarge|TooManyPages|RepeatedPage|RepeatedRecord|InvalidNextPage)$/;
/** These are about the masked records. */
const OF_OUTPUT = /^(RepeatedKey|EmptyKey|AmbiguousKey|UnknownColumn)$/;
/** In these, all that comes from the data stands after a double quote. */
const QUOTING = /^(BadRecord|AmbiguousFile|InvalidFile|WriteError|MetadataMismatch|RepeatedColumn)$/;
/** As in these, which are about an answer. */
const OF_ANSWERS = /^(HttpError|InvalidAnswer|MorePages|Expression\w+)$/;
const OPTIONS = ["decimalSeparator", "fieldDelimiter", "skipRows", "charset"];
const WITHHELD = "The rest is withheld, since it may quote unmasked data. A `quality` job on the same source shows it.";

/** `own` are the messages that the job's own SQL may raise. */
export function safeError(error: Error, { from, rules }: Mask, own: readonly string[]): Error {
  const { name, message } = error;
  if (error instanceof MaskFailure || HARMLESS.test(name) || OF_OUTPUT.test(name)) return error;
  if (OF_REQUESTS.test(name) || error instanceof ConnectionError) return error;
  if (name === "InvalidFile" && message.startsWith("The parameter ")) return error;
  const raised = own.find((each) => message.includes(each));
  if (raised) return new MaskFailure("BadRecord", raised);
  const [misfit] = name === "ValueDoesNotFit" ? (/^The column .*? cannot hold/.exec(message) ?? []) : [];
  if (misfit)
    return new MaskFailure(name, `${misfit} one of the values. Widen the column, or convert the value first.`);
  // A database, and the Parquet reader, have words of their own.
  if (!(QUOTING.test(name) || OF_ANSWERS.test(name)) || "connection" in from || message.includes("as Parquet:")) {
    const { code } = (error.cause ?? error) as { code?: unknown };
    const known = typeof code === "string" && /^[A-Z\d_]{1,40}$/.test(code) ? ` with the code ${code}` : "";
    return new MaskFailure(name, `The records could not be read or written${known}. ${WITHHELD}`);
  }
  const names = [...rules.flatMap(({ column }) => column), ...(from.fields ?? []).map((field) => field.name)];
  let cut = message.indexOf('"');
  for (;;) {
    const known = cut < 0 ? undefined : names.map(quote).find((each) => message.startsWith(`column ${each}`, cut - 7));
    if (!known) break;
    cut = message.indexOf('"', cut + known.length);
  }
  if (cut < 0) return new MaskFailure(name, message);
  const option = OPTIONS.find((each) => message.includes(`\`${each}\``, cut));
  return new MaskFailure(name, `${message.slice(0, cut)}… ${option ? `Set \`${option}\`. ` : ""}${WITHHELD}`);
}
