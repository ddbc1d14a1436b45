import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import type { ClientOptions } from "./connection.ts";
import { unless } from "./errors.ts";

export class Secrets {
  private readonly client: SecretsManagerClient;

  constructor(options: ClientOptions) {
    this.client = new SecretsManagerClient(options);
  }

  /** Undefined if there is no such secret, or it holds no text. */
  async read(SecretId: string): Promise<string | undefined> {
    return (await unless(["ResourceNotFoundException"], this.client.send(new GetSecretValueCommand({ SecretId }))))
      ?.SecretString;
  }
}
