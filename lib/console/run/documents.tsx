import { useState } from "react";
import type { ReactNode } from "react";
import type { API } from "../../api/contract/api.ts";
import type { RequestOf } from "../../api/contract/client.ts";
import { statusOf } from "../api/client.ts";
import { useGet } from "../api/queries.ts";
import type { Polling } from "../api/queries.ts";
import { Failure } from "../ui/feedback.tsx";

const MOST_SHOWN = 50_000;

/** Parsing would round long numbers, so the text is only given line breaks. */
function indented(json: string): string {
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(Math.min(Math.max(depth, 0), 20))}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return (depth++, token + newLine());
    if (token === "}" || token === "]") return (depth--, newLine() + token);
    return token === "," ? token + newLine() : token === ":" ? ": " : token.trim();
  });
}

interface TextProps extends Polling<string> {
  route: typeof API.getStepInput | typeof API.getStepOutput | typeof API.getStepLog;
  request: RequestOf<typeof API.getStepLog>;
}

/** A document or a log, always as plain text. It is read again when `version` changes, and `every` so many milliseconds. */
export function TextAt({ route, request, version, every }: TextProps): ReactNode {
  const { data, error } = useGet(route, request, { version, every });
  const isLog = route.response === "text";
  const [showsAll, setShowsAll] = useState(false);
  if (statusOf(error) === 404 || data === "") return <p className="muted">There is none.</p>;
  if (data === undefined) return error ? <Failure error={error} /> : <p className="muted">Loading…</p>;
  const isCut = !showsAll && data.length > MOST_SHOWN;
  // A log's errors are at its end.
  const part = !isCut ? data : isLog ? data.slice(-MOST_SHOWN) : data.slice(0, MOST_SHOWN);
  return (
    <>
      <pre tabIndex={0}>{isLog ? part : indented(part)}</pre>
      {isCut && (
        <button className="quiet" onClick={() => setShowsAll(true)}>
          This is a part. Show all
        </button>
      )}
    </>
  );
}
