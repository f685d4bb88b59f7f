/**
 * Which columns a table has now. A column is there while some job's newest schema of the table lists it, and no later
 * rewrite, DatasetEvent or crawl lacks it.
 */
import { completionsIn } from './activity.js';
import { compareText, getOrAdd, greatest, groupBy } from './collections.js';
import { Failures } from './failures.js';
import { subjectId } from './ref.js';
import { oldestOfFullSeries } from './sightings.js';
import { type ContentOf, ofKind, type Sighting, type Statement } from './statement.js';
import type { EventTime } from './time.js';
import { usersIn } from './usage.js';

/** One sighting of a list of columns: a schema, or the columns that lineage names. */
export interface Listing {
  hash: string;
  /** In lower case. */
  names: ReadonlySet<string>;
  at: EventTime;
  job?: string;
  run?: string;
  parent?: string;
  isWritten: boolean;
  /** It is whole, and its run has completed or it has none. So it supersedes what its job listed before. */
  isFinal: boolean;
  /** It is final, and the table has no other columns. */
  replaces: boolean;
  /** It was said of another name of the table. */
  isInherited: boolean;
}

export interface Listings {
  /** The schemas that count, the one that gives the order of the columns first. */
  schemas: Listing[];
  /** The lower-case names of the columns that the table has. */
  live: Set<string>;
  /** All schemas of runs that did not fail, whether or not they still count. */
  all: Listing[];
  /** The lists of columns that lineage names, as far as they count. */
  named: Listing[];
  /** Whether the table has a column that only lineage names. */
  hasUnlistedColumns: boolean;
}

export function listingsOf(statements: readonly Statement[]): Listings {
  const reader = new ListingReader(statements);
  const all = reader.schemas().filter(({ at }) => at >= reader.withdrawnAt);
  const newest = newestOfEachJob(ofPresentTable(all, reader));
  const writtenAt = lastOf(newest.filter(({ isFinal, isWritten }) => isFinal && isWritten));
  // A job that has been removed speaks for its columns only until another writes the table.
  const users = new Set(usersIn(statements).map(subjectId));
  const schemas = newest.filter(({ job, at }) => at >= writtenAt || job === undefined || users.has(job));
  const replacing = newestOf(all.filter(({ replaces }) => replaces));
  const isKnown = (name: string, at: EventTime): boolean =>
    replacing.every((one) => one.at <= at) || replacing.some(({ names }) => names.has(name));

  const live = new Set<string>();
  for (const { names, at } of schemas) for (const name of names) if (isKnown(name, at)) live.add(name);
  const listedCount = live.size;

  const listed = namesIn(all);
  const everNamed = reader.namedByLineage(all.length > 0);
  const isOutdated = outdatesNamed(schemas, everNamed);
  const named = everNamed.filter((one) => !isOutdated(one));
  for (const { names, at } of named) {
    // A column that a writer no longer lists is not kept by older lineage.
    for (const name of names) if (isKnown(name, at) && (at >= writtenAt || !listed.has(name))) live.add(name);
  }
  schemas.sort(mostTellingFirst);
  return { schemas, live, all, named, hasUnlistedColumns: live.size > listedCount };
}

/** A table that was dropped and created again, or renamed into place, has nothing of the one that had its name. */
function ofPresentTable(all: Listing[], { droppedAt, renamedAt }: ListingReader): Listing[] {
  const present = all.filter(
    ({ at, isInherited }) => at >= Math.max(droppedAt, renamedAt) || (isInherited && renamedAt >= droppedAt),
  );
  return present.length > 0 ? present : all;
}

/** A job that reads a few columns of a table that it also writes does not take back what it wrote. */
function newestOfEachJob(listings: Listing[]): Listing[] {
  return [...groupBy(listings, ({ job, hash }) => job ?? hash).values()].flatMap((ofJob) => {
    const final = ofJob.filter(({ isFinal }) => isFinal);
    const outlastsAll = outlasting(final);
    const outlastsWrites = outlasting(final.filter(({ isWritten }) => isWritten));
    return ofJob.filter((one) => (one.isWritten ? outlastsWrites(one) : outlastsAll(one)));
  });
}

/** Tells whether none of these listings supersedes another. The runs under one parent add up. */
function outlasting(final: Listing[]): (listing: Listing) => boolean {
  const lastAt = lastOf(final);
  const parents = new Set(newestOf(final).flatMap(({ parent }) => parent ?? []));
  return ({ at, run, parent }) =>
    at >= lastAt ||
    (parent !== undefined && parents.has(parent) && final.every((one) => one.run !== run || one.at <= at));
}

/** What a job's lineage named is superseded by its later schema, and by its later rewrite. */
function outdatesNamed(schemas: Listing[], named: Listing[]): (listing: Listing) => boolean {
  const later = [...schemas.filter(({ isFinal }) => isFinal), ...named.filter(({ replaces }) => replaces)];
  const byJob = groupBy(later, ({ job }) => job);
  return ({ job, at }) => job !== undefined && at < lastOf(byJob.get(job) ?? []);
}

/** The order ignores time, or a reader and a writer would rearrange the columns in every run. */
function mostTellingFirst(a: Listing, b: Listing): number {
  return (
    Number(b.replaces) - Number(a.replaces) ||
    Number(b.isWritten) - Number(a.isWritten) ||
    b.names.size - a.names.size ||
    compareText(a.hash, b.hash)
  );
}

function lastOf(listings: readonly Listing[]): EventTime {
  return greatest(listings.map(({ at }) => at));
}

function newestOf(listings: Listing[]): Listing[] {
  const last = lastOf(listings);
  return listings.filter(({ at }) => at === last);
}

function namesIn(listings: readonly Listing[]): Set<string> {
  return new Set([...new Set(listings.map(({ names }) => names))].flatMap((names) => [...names]));
}

function lowerCased(names: readonly string[]): Set<string> {
  return new Set(names.map((name) => name.toLowerCase()));
}

/** Turns a dataset's statements into listings, leaving out those of failed runs. */
class ListingReader {
  readonly droppedAt: EventTime;
  readonly renamedAt: EventTime;
  /** When a `_deleted` schema facet last took back all schemas. */
  readonly withdrawnAt: EventTime;
  private readonly failures: Failures;
  private readonly descriptions: Statement<ContentOf<'description'>>[];
  private readonly hasEnded: (sighting: Sighting) => boolean;

  constructor(private readonly statements: readonly Statement[]) {
    this.failures = new Failures(statements);
    this.descriptions = ofKind(statements, 'description');
    this.hasEnded = completionsIn(this.descriptions, this.failures);
    this.droppedAt = this.lastSeen(ofKind(statements, 'drop'));
    this.renamedAt = greatest(
      this.descriptions
        .flatMap((one) => (one.content.renamed ? this.failures.without(one) : []))
        .filter(this.hasEnded)
        .map(({ at }) => at),
    );
    this.withdrawnAt = this.lastSeen(
      this.descriptions.filter(({ content }) => content.attributes.columns === null),
    );
  }

  /**
   * Where no schema counts, two kinds stand in: that of a stream, which has worked until it failed, and one whose good
   * runs may have been forgotten.
   */
  schemas(): Listing[] {
    const counted = this.schemasSeen((one) => this.failures.without(one));
    if (counted.length > 0) return counted;
    return this.schemasSeen(({ content, seen }) => (content.streaming ? seen : oldestOfFullSeries(seen)));
  }

  /** The lineage of a job that has only ever failed counts, so it gives columns to a table that has no schema. */
  namedByLineage(hasSchema: boolean): Listing[] {
    const completing = new Set(
      [...this.descriptions, ...ofKind(this.statements, 'activity')]
        .flatMap((one) => this.failures.without(one))
        .flatMap(({ completed, job }) => (completed ? job : [])),
    );
    const counts = (sighting: Sighting): boolean =>
      !this.failures.includes(sighting) || (!hasSchema && !completing.has(sighting.job));
    return ofKind(this.statements, 'usage').flatMap(({ hash, content, seen }) => {
      if (content.addsNoColumns || content.columns.length === 0) return [];
      const names = lowerCased(content.columns);
      return (seen.length > 0 ? seen.filter(counts) : [{ at: -Infinity }]).map((sighting: Sighting) => {
        const isFinal = this.hasEnded(sighting) && !this.failures.includes(sighting);
        const replaces = isFinal && content.replaces === true;
        const { at, job } = sighting;
        return { hash, names, at, job, isFinal, replaces, isWritten: false, isInherited: false };
      });
    });
  }

  private schemasSeen(sightingsOf: (one: Statement<ContentOf<'description'>>) => Sighting[]): Listing[] {
    // One event of a run can say that it rewrites the table, and another give the schema.
    const rewrites = new Map<string | undefined, Set<string | undefined>>();
    for (const { content, seen } of this.descriptions) {
      for (const { job, run } of content.replaces ? seen : [])
        if (run !== undefined) getOrAdd(rewrites, job, () => new Set()).add(run);
    }
    return this.descriptions.flatMap((one) => {
      const { attributes, written, replaces, via } = one.content;
      if (!attributes.columns) return [];
      const names = lowerCased(attributes.columns.map(({ name }) => name));
      const isOfWholeTable = replaces ?? attributes.fromBigQuery !== undefined;
      return sightingsOf(one).map((sighting) => {
        const { at, job, run, parent } = sighting;
        const isFinal = this.hasEnded(sighting) && !attributes.columnsArePartial;
        return {
          hash: one.hash,
          names,
          at,
          job,
          run,
          parent,
          isWritten: written === true,
          isFinal,
          replaces: isFinal && (isOfWholeTable || rewrites.get(job)?.has(run) === true),
          isInherited: via !== undefined,
        };
      });
    });
  }

  private lastSeen(statements: readonly Statement[]): EventTime {
    return greatest(statements.flatMap((one) => this.failures.without(one)).map(({ at }) => at));
  }
}
