import { useState } from "react";
import type { ReactNode } from "react";
import { useParams } from "react-router";
import { API } from "../../api/contract/api.ts";
import { client } from "../api/client.ts";
import { useAction, useGet, useList, useMay, usePipeline } from "../api/queries.ts";
import type { SavedPipeline } from "../api/queries.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Empty, Failure, Loaded, More } from "../ui/feedback.tsx";
import { timeInWords } from "../ui/words.ts";
import { Diff } from "./diff.tsx";
import { PipelineHeader } from "./pipeline-header.tsx";

export function VersionsPage(): ReactNode {
  return (
    <Loaded query={usePipeline(useParams().name ?? "")}>
      {(saved) => (
        <div className="page">
          <PipelineHeader name={saved.name} island={saved.island} saved={saved} />
          {saved.latestVersion ? (
            <Versions key={saved.latestVersion} saved={saved} latest={saved.latestVersion} />
          ) : (
            <Empty title="No version yet">Publish the draft to make the first.</Empty>
          )}
        </div>
      )}
    </Loaded>
  );
}

function Versions({ saved: { name, island }, latest }: { saved: SavedPipeline; latest: number }): ReactNode {
  const { items = [], error, more } = useList(API.listVersions, { name });
  const [sides, setSides] = useState(
    latest > 1 ? { from: String(latest - 1), to: String(latest) } : { from: "1", to: "draft" },
  );
  const [restoring, setRestoring] = useState<number>();
  const diff = useGet(API.getDiff, { name, query: sides });
  const rollBack = useAction(
    (version: number) => client.call(API.rollBack, { name, version }),
    () => setRestoring(undefined),
  );
  const mayEdit = useMay("editor", island);
  const side = (key: "from" | "to", label: string): ReactNode => (
    <select
      className="fit"
      aria-label={label}
      value={sides[key]}
      onChange={({ target }) => setSides({ ...sides, [key]: target.value })}
    >
      <option value="draft">the draft</option>
      {items.map(({ version }) => (
        <option key={version} value={version}>
          version {version}
        </option>
      ))}
    </select>
  );

  return (
    <div className="content split">
      <div>
        <Failure error={error} />
        <table className="list">
          <thead>
            <tr>
              <th>Version</th>
              <th colSpan={2}>Published</th>
            </tr>
          </thead>
          <tbody>
            {items.map(({ version, publishedAt }) => (
              <tr key={version}>
                <th scope="row">{version}</th>
                <td>{timeInWords(publishedAt)}</td>
                <td className="number">
                  {version === latest ? (
                    <span className="badge">in force</span>
                  ) : (
                    mayEdit && (
                      <button aria-label={`Roll back to version ${version}`} onClick={() => setRestoring(version)}>
                        Roll back
                      </button>
                    )
                  )}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
        <More more={more} />
      </div>
      <section className="sheet stack" aria-label="Compare">
        <div className="row">
          <h2>Compare</h2> {side("from", "Compare from")} with {side("to", "Compare to")}
        </div>
        <Loaded query={diff}>{(data) => <Diff diff={data.diff} />}</Loaded>
      </section>
      {restoring && (
        <Dialog
          title={`Roll back to version ${restoring}?`}
          onClose={() => setRestoring(undefined)}
          error={rollBack.error}
          action={{ label: "Roll back", disabled: rollBack.isPending, run: () => rollBack.mutate(restoring) }}
        >
          <p>
            It is published again as version {latest + 1}. The description, the schedule and the draft stay as they are.
          </p>
        </Dialog>
      )}
    </div>
  );
}
