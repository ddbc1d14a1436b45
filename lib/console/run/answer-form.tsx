import { useState } from "react";
import type { ReactNode } from "react";
import { API } from "../../api/contract/api.ts";
import { client } from "../api/client.ts";
import { useAction } from "../api/queries.ts";
import { Failure } from "../ui/feedback.tsx";
import { Field } from "../ui/field.tsx";

export function AnswerForm({ run, step, item }: { run: string; step: string; item?: number }): ReactNode {
  const [comment, setComment] = useState("");
  const answer = useAction((outcome: "OK" | "KO") =>
    client.call(API.answerStep, { id: run, step, body: { outcome, item, comment: comment || undefined } }),
  );
  return (
    <>
      <Field label="Comment">
        {(control) => <input {...control} value={comment} onChange={({ target }) => setComment(target.value)} />}
      </Field>
      <div className="row">
        <button className="primary" disabled={answer.isPending} onClick={() => answer.mutate("OK")}>
          Approve
        </button>
        <button disabled={answer.isPending} onClick={() => answer.mutate("KO")}>
          Reject
        </button>
      </div>
      <Failure error={answer.error} />
    </>
  );
}
