import type { RedshiftConnection } from "../../environment/connections.ts";
import { JobFailure, timeoutError } from "../../job-kit/failure.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { jobNameOf } from "../../job-kit/services/service-job.ts";
import type { ServiceMove, ServiceTools } from "../../job-kit/services/service-job.ts";
import { isStopped, STOPPED } from "../../job-kit/stop-signal.ts";
import { outputOfRows } from "./query-rows.ts";

async function reasonToStop(request: JobRequest, { services }: ServiceTools): Promise<JobFailure | undefined> {
  const { name, message } = timeoutError(request.seconds);
  if (services.clock.now() >= request.deadline) return new JobFailure(name, message);
  return (await isStopped(services, request)) ? new JobFailure(STOPPED.name, STOPPED.message) : undefined;
}

/** The Data API has no `.sync` form, so the machine waits and asks again. */
export async function nextOnRedshift(
  { cluster, workgroup, database, secret }: RedshiftConnection,
  statements: string[],
  request: JobRequest,
  tools: ServiceTools,
): Promise<ServiceMove> {
  const { services, token, progress, log } = tools;
  const { redshift } = services.aws;
  const [id] = progress;
  const stop = await reasonToStop(request, tools);
  if (id === undefined) {
    if (stop) throw stop;
    const SecretArn = secret && services.grantsOf(request.island).secretId(secret);
    const where = { ClusterIdentifier: cluster, WorkgroupName: workgroup, Database: database, SecretArn };
    const started = await redshift.start(
      { ...where, ClientToken: token, StatementName: jobNameOf(request) },
      statements,
    );
    return { wait: true, progress: [started] };
  }
  const { status, error, last } = await redshift.describe(id);
  log(`The Redshift statement ${id}: ${status}\n`);
  if (status === "FAILED" || status === "ABORTED")
    throw new JobFailure("RedshiftError", `The statement ${id} ended as ${status}${error ? `: ${error}` : "."}`);
  if (status === "FINISHED") {
    const pages = last.hasRows ? redshift.results(last.id) : [{ columns: [], rows: [], changed: last.changed }];
    return { output: await outputOfRows(pages) };
  }
  if (!stop) return { wait: true, progress };
  await redshift.cancel(id);
  throw stop;
}
