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

  /** Plain text, to another topic. SNS refuses a line break or control character in a subject. */
  async mail(TopicArn: string, { subject, text }: { subject: string; text: string }): Promise<void> {
    const Subject = subject.replace(/[^ -~]/g, "?").slice(0, 99);
    await this.client.send(new PublishCommand({ TopicArn, Subject, Message: text }));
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
