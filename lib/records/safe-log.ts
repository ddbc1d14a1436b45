/** Of what a reader logs, only its counts and its new start. The rest may quote the data. */
export function withoutData(log: (text: string) => void): (text: string) => void {
  return (text) => {
    const [safe] = /^(Bad rows: \d+\.|Lines passed over .*: \d+\.|Starting again[a-z ,]*\.)/.exec(text) ?? [];
    if (safe) log(`${safe}\n`);
  };
}
