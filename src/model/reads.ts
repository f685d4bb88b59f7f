/**
 * How much a table is read by queries that leave no lineage.
 *
 * Adding counts up is not idempotent. So a statement holds the total of one project and one UTC day, as far as it is
 * known, and the highest total wins. A total that is delivered twice, late or out of order then changes nothing.
 */
import { compareText, distinct, greatest, groupBy, sortBy } from './collections.js';
import { type ContentOf, ofKind, type Statement } from './statement.js';
import { DAY, type EventTime } from './time.js';

/** A table remembers this many of the days on which it was read, however long ago they are. */
export const READ_DAYS_REMEMBERED = 30;
/** The bound for a table that the jobs of many projects read. */
const TOTALS_REMEMBERED = 300;

type Total = Statement<ContentOf<'reads'>>;

export interface ReadCount {
  count: number;
  lastReadAt: EventTime;
}

export interface CurrentReads extends ReadCount {
  /** The start of the first day that the counts cover. */
  since: EventTime;
  serviceAccounts: string[];
  /** The most people who read the table on one day, in one project. */
  people: number;
  /** The columns that were read, by name. A STRUCT that was read whole stands for its fields. */
  columns: (ReadCount & { name: string })[];
  /** How many of the reads may have used columns that are not listed, as a read through a view does. */
  withUnknownColumns: number;
}

/** The highest total of each project and day, for the newest days. A later fact cannot bring a forgotten day back. */
export function boundedReads(totals: readonly Total[]): Total[] {
  if (totals.length < 2) return [...totals];
  const bestFirst = totals.toSorted(
    ({ content: a, hash: hashOfA }, { content: b, hash: hashOfB }) =>
      b.day - a.day ||
      compareText(a.project, b.project) ||
      b.count - a.count ||
      compareText(hashOfA, hashOfB),
  );
  const highest = Array.from(
    groupBy(bestFirst, ({ content }) => `${content.day} ${content.project}`).values(),
    ([first]) => first,
  );
  const days = [...new Set(highest.map(({ content }) => content.day))].slice(0, READ_DAYS_REMEMBERED);
  return highest.filter(({ content }) => days.includes(content.day)).slice(0, TOTALS_REMEMBERED);
}

/** Two definitions that read the history of one project state the same totals, which count once. */
export function currentReads(statements: readonly Statement[]): CurrentReads | undefined {
  const totals = boundedReads(ofKind(statements, 'reads')).map(({ content }) => content);
  const oldest = totals.at(-1);
  if (!oldest) return undefined;
  const columns = groupBy(
    totals.flatMap((total) => total.columns),
    ({ name }) => name.toLowerCase(),
  );
  return {
    ...sumOf(totals),
    since: oldest.day * DAY,
    serviceAccounts: distinct(totals.flatMap(({ serviceAccounts }) => serviceAccounts)),
    people: greatest(totals.map(({ people }) => people)),
    columns: sortBy(columns, ([key]) => key).map(([, days]) => ({ name: days[0].name, ...sumOf(days) })),
    withUnknownColumns: totals.reduce((sum, total) => sum + total.withUnknownColumns, 0),
  };
}

function sumOf(counts: readonly ReadCount[]): ReadCount {
  return {
    count: counts.reduce((sum, { count }) => sum + count, 0),
    lastReadAt: greatest(counts.map(({ lastReadAt }) => lastReadAt)),
  };
}
