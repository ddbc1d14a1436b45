import { Duration } from "aws-cdk-lib";
import {
  Alarm,
  AlarmStatusWidget,
  ComparisonOperator,
  Dashboard,
  GraphWidget,
  Metric,
  TreatMissingData,
} from "aws-cdk-lib/aws-cloudwatch";
import type { AlarmProps, IMetric } from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import { METRICS } from "../lib/environment/metrics.ts";
import { sitePrefix } from "../lib/environment/names.ts";
import type { Api } from "./api.ts";
import type { Shared } from "./function.ts";
import type { Watcher } from "./watcher.ts";

export interface MonitoringProps extends Shared {
  api: Api;
  watcher: Watcher;
}

/** Alarms for faults of Stepyard itself, and a dashboard. Each is billed at rest, so their number does not grow with the islands. */
export class Monitoring extends Construct {
  constructor(scope: Construct, id: string, { site, alerts, api, watcher }: MonitoringProps) {
    super(scope, id);
    // The topic has a policy of its own, which takes the place of the default one that would let alarms in.
    alerts.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
        actions: ["sns:Publish"],
        resources: [alerts.topicArn],
        conditions: { StringEquals: { "aws:SourceAccount": site.account } },
      }),
    );
    const alarm = (name: string, metric: IMetric, alarmDescription: string, more?: Partial<AlarmProps>): Alarm => {
      const usual = { threshold: 1, evaluationPeriods: 1, treatMissingData: TreatMissingData.NOT_BREACHING };
      const made = new Alarm(this, name, { metric, alarmDescription, ...usual, ...more });
      made.addAlarmAction(new SnsAction(alerts));
      return made;
    };
    const gateways = [api.httpApi, api.jwtApi].filter((gateway) => gateway !== undefined);
    const deadLetters = watcher.deadLetters.metricApproximateNumberOfMessagesVisible();
    const alarms = [
      alarm(
        "DeadLetters",
        deadLetters,
        "An event or a sweep could not be handled. The dead-letter queue has it, with the cause.",
      ),
      alarm(
        "SweepStopped",
        watcher.handler.metricInvocations({ period: Duration.minutes(15) }),
        "The events function has not run for 15 minutes, so nothing closes interrupted runs or starts missed ticks.",
        { comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD, treatMissingData: TreatMissingData.BREACHING },
      ),
      ...gateways.map((gateway) =>
        alarm(
          `${gateway.node.id}Errors`,
          gateway.metricServerError(),
          "The API failed 5 calls in 5 minutes. Its function's log has the causes.",
          { threshold: 5 },
        ),
      ),
    ];

    const runs = Object.values(METRICS.byStatus).map(
      (metricName) =>
        new Metric({
          namespace: METRICS.namespace,
          metricName,
          dimensionsMap: { service: sitePrefix(site) },
          statistic: "Sum",
        }),
    );
    const graph = (title: string, left: IMetric[], right?: IMetric[]): GraphWidget =>
      new GraphWidget({ title, left, right, width: 12 });
    new Dashboard(this, "Dashboard", {
      // Dashboards' names are shared by all the Regions of an account.
      dashboardName: `${sitePrefix(site)}-${site.region}`,
      widgets: [
        [new AlarmStatusWidget({ alarms, width: 24 })],
        [
          graph("Runs that ended", runs),
          graph(
            "Events and sweeps",
            [watcher.handler.metricInvocations(), watcher.handler.metricErrors()],
            [deadLetters],
          ),
        ],
        [
          graph(
            "API calls",
            gateways.flatMap((each) => [each.metricCount(), each.metricClientError(), each.metricServerError()]),
          ),
          graph(
            "API latency, p95",
            gateways.map((each) => each.metricLatency({ statistic: "p95" })),
          ),
        ],
      ],
    });
  }
}
