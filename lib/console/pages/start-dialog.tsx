import { useState } from "react";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import { API } from "../../api/contract/api.ts";
import { client } from "../api/client.ts";
import { useAction, useGet } from "../api/queries.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Field } from "../ui/field.tsx";

function faultOf(json: string): string | undefined {
  try {
    JSON.parse(json);
    return undefined;
  } catch {
    return "This is not JSON.";
  }
}

export function StartDialog({
  name,
  version,
  onClose,
}: {
  name: string;
  version: number;
  onClose: () => void;
}): ReactNode {
  const navigate = useNavigate();
  const { params: declared = [] } = useGet(API.getParams, { name, query: { version } }).data ?? {};
  const [values, setValues] = useState(new Map<string, string>());
  const [input, setInput] = useState("");
  const [key] = useState(() => crypto.randomUUID());
  const json = input.trim() || "{}";
  const params = Object.fromEntries([...values].filter(([, value]) => value !== ""));
  // The input goes as it was typed, which keeps the digits of long numbers.
  const body = `{"version":${version},"params":${JSON.stringify(params)},"input":${json}}`;
  const start = useAction(
    () => client.call(API.startRun, { name, json: body, headers: { "idempotency-key": key } }),
    ({ value }) => navigate(`/runs/${value.id}`),
  );
  const fault = faultOf(json);
  return (
    <Dialog
      title={`Run version ${version}`}
      onClose={onClose}
      error={start.error}
      action={{ label: "Start", disabled: start.isPending || fault !== undefined, run: () => start.mutate() }}
    >
      {declared.map((param) => (
        <Field key={param.name} label={param.name} isRequired={param.required}>
          {(control) => (
            <input
              {...control}
              required={param.required}
              placeholder={param.default}
              value={values.get(param.name) ?? ""}
              onChange={({ target }) => setValues(new Map(values).set(param.name, target.value))}
            />
          )}
        </Field>
      ))}
      <Field label="Input" hint="A JSON document for the first steps" error={fault}>
        {(control) => (
          <textarea
            {...control}
            className="code"
            rows={2}
            placeholder="{}"
            value={input}
            onChange={({ target }) => setInput(target.value)}
          />
        )}
      </Field>
    </Dialog>
  );
}
