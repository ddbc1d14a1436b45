import { PublishCommand, SNSClient } from "@aws-sdk/client-sns";
import type { ClientOptions } from "./connection.ts";

export class Topic {
  private readonly client: SNSClient;

  constructor(
    options: ClientOptions,
    private readonly arn: string,
  ) {
    this.client = new SNSClient(options);
  }

  /** Subscriptions can filter on the `attributes`. A subject is one line of under 100 characters. */
  async publish(subject: string, message: object, attributes: Record<string, string>): Promise<void> {
    const MessageAttributes = Object.fromEntries(
      Object.entries(attributes).map(([name, StringValue]) => [name, { DataType: "String", StringValue }]),
    );
    await this.client.send(
      new PublishCommand({
        TopicArn: this.arn,
        Subject: subject.slice(0, 99),
        Message: JSON.stringify(message, null, 2),
        MessageAttributes,
      }),
    );
  }
}
