/**
 * Serializes a value that will stay in memory. V8 holds the result of `JSON.stringify` as linked fragments, which take
 * far more room than this flat copy.
 */
export function keptJson(value: unknown): string {
  return Buffer.from(JSON.stringify(value)).toString();
}
