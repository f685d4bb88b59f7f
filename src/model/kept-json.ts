/** JSON that is to stay in memory. `JSON.stringify` leaves its text in pieces, which take far more room. */
export function keptJson(value: unknown): string {
  return Buffer.from(JSON.stringify(value)).toString();
}
