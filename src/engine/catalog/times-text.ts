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

const MOST_GROWTH = 1.3;
/** Lets a short text take a few sightings between two parses. */
const ROOM = 300;

export function textOf(seen: Seen): TimesText {
  const json = JSON.stringify(seen.map((one) => ({ hash: one.hash, seen: one.seen })));
  return { json, leanLength: json.length };
}

export function seenIn({ json }: TimesText): Seen {
  return JSON.parse(json) as Seen;
}

export function withSeen(text: TimesText, { hash, seen }: Seen[number]): TimesText {
  const [first] = seen;
  if (!first) return text;
  const { json, leanLength } = text;
  // Within a string, these quotes would be escaped.
  const opening = `{"hash":"${hash}","seen":[`;
  const start = json.indexOf(opening);
  if (start < 0) return lean([...seenIn(text), { hash, seen }]);
  const at = start + opening.length;

  // Outside a run, the later of two times is all that the join keeps.
  const isBare = seen.length === 1 && first.run === undefined && first.job === undefined && !first.completed;
  const [, known] = (isBare && /^\{"at":(\d+)\}/.exec(json.slice(at))) || [];
  if (known) {
    const later = `{"at":${Math.max(first.at, Number(known))}`;
    return { json: json.slice(0, at) + later + json.slice(json.indexOf('}', at)), leanLength };
  }
  const grown = {
    json: `${json.slice(0, at)}${JSON.stringify(seen).slice(1, -1)},${json.slice(at)}`,
    leanLength,
  };
  return grown.json.length > leanLength * MOST_GROWTH + ROOM ? lean(seenIn(grown)) : grown;
}

function lean(all: Seen): TimesText {
  return textOf(all.map(({ hash, seen }) => ({ hash, seen: joinSightings(seen) })));
}
