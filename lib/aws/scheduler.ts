import {
  CreateScheduleCommand,
  DeleteScheduleCommand,
  SchedulerClient,
  UpdateScheduleCommand,
} from "@aws-sdk/client-scheduler";
import type { CreateScheduleInput } from "@aws-sdk/client-scheduler";
import type { ClientOptions } from "./connection.ts";
import { unless } from "./errors.ts";

export interface Alarm {
  group: string;
  name: string;
}

export interface AlarmTarget {
  functionArn: string;
  roleArn: string;
  input: object;
}

/** EventBridge Scheduler, used as an alarm clock: each schedule rings once, and is then set again. */
export class Scheduler {
  private readonly client: SchedulerClient;

  constructor(options: ClientOptions) {
    this.client = new SchedulerClient(options);
  }

  async set({ group, name }: Alarm, at: number, { functionArn, roleArn, input }: AlarmTarget): Promise<void> {
    // An update replaces every field and is no upsert. at() takes no zone letter.
    const schedule: CreateScheduleInput = {
      GroupName: group,
      Name: name,
      ScheduleExpression: `at(${new Date(at).toISOString().slice(0, 19)})`,
      ScheduleExpressionTimezone: "UTC",
      FlexibleTimeWindow: { Mode: "OFF" },
      Target: {
        Arn: functionArn,
        RoleArn: roleArn,
        Input: JSON.stringify(input),
        RetryPolicy: { MaximumRetryAttempts: 5, MaximumEventAgeInSeconds: 600 },
      },
    };
    const updated = await unless(["ResourceNotFoundException"], this.client.send(new UpdateScheduleCommand(schedule)));
    if (!updated) await this.client.send(new CreateScheduleCommand(schedule));
  }

  async clear({ group, name }: Alarm): Promise<void> {
    await unless(
      ["ResourceNotFoundException"],
      this.client.send(new DeleteScheduleCommand({ GroupName: group, Name: name })),
    );
  }
}
