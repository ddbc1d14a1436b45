import type { SyncTask } from "../../core/compiler/service-machine.ts";
import { arnOf } from "../../environment/names.ts";
import { allow } from "../../job-kit/services/needs.ts";
import type { ServiceNeeds } from "../../job-kit/services/needs.ts";
import { tableRights } from "../../job-kit/services/table-rights.ts";

export const ATHENA_TASK: SyncTask = {
  name: "athena",
  api: "athena:startQueryExecution",
  fields: ["QueryString", "ClientRequestToken", "WorkGroup", "QueryExecutionContext"],
  notStarted: ["Athena.TooManyRequestsException", "Athena.ThrottlingException"],
  // Athena runs a query, and any function that it calls, with the rights of its caller.
  asJobRole: true,
};

const QUERY_ACTIONS =
  "StartQueryExecution GetQueryExecution BatchGetQueryExecution StopQueryExecution GetQueryResults GetWorkGroup";

export const ATHENA_NEEDS: ServiceNeeds = {
  task: ATHENA_TASK,
  rightsOf(island) {
    const connections = Object.values(island.config.connections ?? {}).flatMap((each) =>
      "athena" in each ? [each.athena] : [],
    );
    if (connections.length === 0) return undefined;
    const arn = (resource: string): string => arnOf(island.site, "athena", resource);
    return {
      job: [
        ...allow(
          "athena",
          QUERY_ACTIONS,
          connections.map(({ workgroup }) => arn(`workgroup/${workgroup}`)),
        ),
        ...allow("athena", "GetDataCatalog", [arn("datacatalog/AwsDataCatalog")]),
        ...tableRights(
          island,
          connections.flatMap(({ database, databases = [] }) => [database, ...databases]),
        ),
      ],
    };
  },
};

export const REDSHIFT_NEEDS: ServiceNeeds = {
  rightsOf({ site, config }) {
    const connections = Object.values(config.connections ?? {}).flatMap((each) =>
      "redshift" in each ? [each.redshift] : [],
    );
    if (connections.length === 0) return undefined;
    const arn = (resource: string): string => arnOf(site, "redshift", resource);
    const targets = connections.map(({ cluster, workgroup }) => workgroup ?? arn(`cluster:${cluster}`));
    const asItself = connections.filter(({ secret }) => secret === undefined);
    const databases = asItself.flatMap(({ cluster, database }) =>
      cluster ? [arn(`dbname:${cluster}/${database}`)] : [],
    );
    return {
      job: [
        ...allow("redshift-data", "ExecuteStatement BatchExecuteStatement", targets),
        ...allow("redshift-data", "DescribeStatement GetStatementResult CancelStatement", ["*"], {
          StringEquals: { "redshift-data:statement-owner-iam-userid": "${aws:userid}" },
        }),
        ...allow("redshift", "GetClusterCredentialsWithIAM", databases),
        ...allow(
          "redshift-serverless",
          "GetCredentials",
          asItself.flatMap(({ workgroup }) => workgroup ?? []),
        ),
      ],
    };
  },
};
