/** Microseconds since 1970. Producers send finer times than a `Date` holds, and their order matters. */
export type EventTime = number;

export const DAY: EventTime = 86_400_000_000;

const ISO_8601 =
  /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:Z|([+-])(\d\d)(?::?(\d\d))?)?(?:\[[\w/+-]+\])?$/i;

/** Reads an ISO 8601 date and time. One without a zone is UTC. */
export function parseEventTime(text: string): EventTime | undefined {
  const match = ISO_8601.exec(text.trim());
  if (!match) return undefined;
  const [, date = '', minute, second = '00', fraction = '', sign, zoneHours = 0, zoneMinutes = 0] = match;
  const millis = Date.parse(`${date}T${minute}:${second}Z`);
  // Date.parse rolls 30 February over into March.
  if (new Date(millis).getUTCDate() !== Number(date.slice(-2))) return undefined;
  const zoneMillis = (Number(zoneHours) * 60 + Number(zoneMinutes)) * (sign === '-' ? -60_000 : 60_000);
  const time = fromMillis(millis - zoneMillis) + Number(fraction.slice(0, 6).padEnd(6, '0'));
  return Number.isSafeInteger(time) ? time : undefined;
}

export function fromMillis(millis: number): EventTime {
  return millis * 1000;
}

export function formatEventTime(time: EventTime): string {
  return new Date(Math.floor(time / 1000)).toISOString();
}
