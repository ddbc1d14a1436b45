/** Lambda's limit on a synchronous call, each way. */
export const MOST_PAYLOAD_BYTES = 6 * 1024 * 1024;

export const MOST_BUILD_MINUTES = 36 * 60;
