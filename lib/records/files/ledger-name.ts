/** Athena, Hive and Spark pass over a file whose name begins with a dot. */
export const ledgerFileOf = (file: string): string => file.replace(/[^/\\]*$/, ".$&.watermarks");
