import * as z from "zod";

const id = (kind: string): z.ZodString =>
  z.string().regex(new RegExp(`^${kind}-([0-9a-f]{8}|[0-9a-f]{17})$`), {
    error: `This is not an id of the right kind.\nWrite it like ${kind}-0123456789abcdef0.`,
  });

/** Where in a VPC an island's data function and runner are put. The limits are Lambda's and CodeBuild's. */
export const networkSchema = z.strictObject({
  vpc: id("vpc"),
  subnets: z.array(id("subnet")).min(1).max(16),
  securityGroups: z.array(id("sg")).min(1).max(5),
});

export type Network = z.output<typeof networkSchema>;
