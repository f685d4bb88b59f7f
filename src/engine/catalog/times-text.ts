/**
 * The `seen` of a catalog record, as JSON. Nearly all that merge does is to add a sighting to a list of
 * dozens, so the text is edited in place, and only now and then parsed to forget what the join would.
 */
import { joinSightings } from '../../model/sightings.js';
import type { CatalogRecord } from '../records.js';

export type Seen = NonNullable<CatalogRecord['seen']>;

export interface TimesText {
  json: string;
  /** Its length when it last held nothing that the join would forget. */
  leanLength: number;
}

const MOST_GROWTH = 1.6;
/** Lets a short text take a few sightings between two parses. */
const ROOM = 300;
/** About the length of a sighting. */
const SIGHTING_LENGTH = 110;

export function textOf(seen: Seen): TimesText {
  const json = JSON.stringify(seen.map((one) => ({ hash: one.hash, seen: one.seen })));
  return { json, leanLength: json.length };
}

export function seenIn({ json }: TimesText): Seen {
  return JSON.parse(json) as Seen;
}

/** Each of the arrivals is of another statement, and has a sighting. */
export function withSeen(text: TimesText, arrivals: Seen): TimesText {
  const { leanLength } = text;
  let { json } = text;
  const count = arrivals.reduce((sum, { seen }) => sum + seen.length, 0);
  if (json.length + count * SIGHTING_LENGTH > leanLength * MOST_GROWTH + ROOM) return lean(text, arrivals);

  for (const { hash, seen } of arrivals) {
    // Within a string, these quotes would be escaped.
    const opening = `{"hash":"${hash}","seen":[`;
    const added = JSON.stringify(seen).slice(1, -1);
    const start = json.indexOf(opening);
    const at = start + opening.length;
    if (start >= 0) json = `${json.slice(0, at)}${added},${json.slice(at)}`;
    else json = `[${opening}${added}]}${json === '[]' ? '' : ','}${json.slice(1)}`;
  }
  return { json, leanLength };
}

function lean(text: TimesText, arrivals: Seen): TimesText {
  const byHash = new Map(seenIn(text).map(({ hash, seen }) => [hash, seen]));
  for (const { hash, seen } of arrivals) byHash.set(hash, seen.concat(byHash.get(hash) ?? []));
  return textOf(Array.from(byHash, ([hash, seen]) => ({ hash, seen: joinSightings(seen) })));
}
