/**
 * Which sightings leave a table's columns and their order as they are. Each job speaks for its own columns, so a
 * sighting is quiet if its job is settled: all that counts of the job says the same, and the sighting says it again.
 */
import { MOST_OF_A_KIND } from '../bounds.js';
import { getOrAdd, groupBy } from '../collections.js';
import { type Listing, type Listings, listingsOf } from '../listings.js';
import { DESCRIPTIONS_REMEMBERED } from '../old-descriptions.js';
import { subjectId } from '../ref.js';
import { type ContentOf, ofKind, type Sighting, type Statement } from '../statement.js';
import { usersIn } from '../usage.js';

/** What a description says of the columns, whenever it is seen. */
interface Schema {
  /** In lower case. */
  names: string[];
  /** The names as one text, for comparing. */
  order: string;
  isWritten: boolean;
  isPartial: boolean;
  replaces: boolean;
}

export class QuietColumns {
  /** Whether so many jobs use the table that it remembers only some of them. */
  readonly forgetsJobs: boolean;
  private readonly listings: Listings;
  private readonly byHash: Map<string, Statement>;
  private readonly definitions: Set<string>;
  private readonly schemas = new Map<string, Schema>();
  private readonly users: Set<string>;
  /** By speaker: the schemas that count, the most telling first; all its schemas; and what its lineage names. */
  private readonly counting: Map<string, Listing[]>;
  private readonly all: Map<string, Listing[]>;
  private readonly named: Map<string, Listing[]>;
  private readonly completingJobs = new Set<string | undefined>();
  private readonly rewritingJobs = new Set<string | undefined>();
  private readonly hasFormerUser: boolean;
  private readonly namesGoneColumns: boolean;
  private readonly mayForgetSchema: boolean;
  private readonly settled = new Map<string, boolean>();

  constructor(statements: readonly Statement[]) {
    this.listings = listingsOf(statements);
    const { schemas, all, named, live } = this.listings;
    this.byHash = new Map(statements.map((one) => [one.hash, one]));
    this.definitions = new Set(statements.map(({ content }) => content.definition));
    this.users = new Set(usersIn(statements).map(subjectId));
    this.counting = groupBy(schemas, speakerOf);
    this.all = groupBy(all, speakerOf);
    this.named = groupBy(named, speakerOf);

    const descriptions = ofKind(statements, 'description');
    const jobs = new Set<string | undefined>();
    for (const { hash, content, seen } of descriptions) {
      if (content.attributes.columns) this.schemas.set(hash, schemaOf(content));
      for (const { job, completed } of seen) {
        jobs.add(job);
        if (completed) this.completingJobs.add(job);
      }
    }
    for (const { content, seen } of ofKind(statements, 'usage'))
      for (const { job } of content.replaces ? seen : []) this.rewritingJobs.add(job);

    this.namesGoneColumns = ofKind(statements, 'usage').some(
      ({ content }) =>
        !content.addsNoColumns && content.columns.some((name) => !live.has(name.toLowerCase())),
    );
    this.forgetsJobs = jobs.size >= MOST_OF_A_KIND;
    this.hasFormerUser = schemas.some(({ job }) => job !== undefined && !this.users.has(job));
    // A schema that no job has stated is remembered only while it is among the newest.
    this.mayForgetSchema =
      descriptions.length > DESCRIPTIONS_REMEMBERED &&
      schemas.some(
        (one) => one.job === undefined && !this.listsAllAlike(this.schemaAt(one), schemas.slice(0, 1)),
      );
  }

  /** Takes a description or a usage. */
  allows({ hash, content }: Statement, job: string | undefined): boolean {
    if (!this.definitions.has(content.definition)) return true;
    const speaker = speakerOf({ hash, job });
    if (!this.byHash.has(hash) || this.mayForgetSchema || !this.isSettled(speaker, job)) return false;
    if (content.kind === 'usage') return this.allowsUsage(hash, content, speaker, job);

    const leading = this.leadingOf(speaker);
    if (this.schemas.has(hash)) return leading !== undefined && this.repeats(hash, leading);
    if (content.kind !== 'description' || !content.replaces || !leading) return true;
    // The statement makes the run's schemas replace the table's columns.
    return leading.replaces || this.schemaAt(leading).isPartial;
  }

  /** Whether a job that the table does not remember could state this too. It would displace another job. */
  allowsAnyReader({ hash, content }: Statement): boolean {
    if (!this.definitions.has(content.definition)) return true;
    if (content.kind !== 'description' || content.written || content.replaces) return false;
    const { schemas } = this.listings;
    const schema = this.schemas.get(hash) ?? (schemas[0] && this.schemaAt(schemas[0]));
    return !schema || this.listsAllAlike(schema, schemas);
  }

  private listsAllAlike({ names, order }: Schema, listings: readonly Listing[]): boolean {
    const { live } = this.listings;
    return (
      new Set(names).size === live.size &&
      names.every((name) => live.has(name)) &&
      listings.every((one) => this.schemaAt(one).order === order)
    );
  }

  private allowsUsage(hash: string, usage: ContentOf<'usage'>, speaker: string, job?: string): boolean {
    const { live, hasUnlistedColumns } = this.listings;
    if (usage.addsNoColumns) return true;
    if (!usage.columns.every((name) => live.has(name.toLowerCase()))) return false;
    return !hasUnlistedColumns || !this.rewritingJobs.has(job) || this.named.get(speaker)?.[0]?.hash === hash;
  }

  private isSettled(speaker: string, job: string | undefined): boolean {
    return getOrAdd(
      this.settled,
      speaker,
      () => this.hasSettledSchemas(speaker, job) && this.keepsNamed(speaker, job),
    );
  }

  private hasSettledSchemas(speaker: string, job: string | undefined): boolean {
    const leading = this.leadingOf(speaker);
    // A schema of a run that has not ended becomes final once three later runs have completed.
    const pending = (this.all.get(speaker) ?? []).filter(
      (one) => !one.isFinal && !this.schemaAt(one).isPartial,
    );
    if (!leading) return pending.length === 0;

    const { live, hasUnlistedColumns } = this.listings;
    const { isPartial, isWritten, replaces } = this.schemaAt(leading);
    if (job !== undefined && !this.users.has(job)) return false;
    if (!isPartial && (leading.isFinal ? leading.replaces !== replaces : this.completingJobs.has(job)))
      return false;
    if (leading.isFinal && !this.staysFinal(leading, speaker)) return false;
    if (replaces && leading.names.size < live.size) return false;
    // A write ends the columns of removed jobs, and some of those that only lineage names.
    if (isWritten && !isPartial && (this.hasFormerUser || hasUnlistedColumns)) return false;
    return [...(this.counting.get(speaker) ?? []), ...pending].every(({ hash }) =>
      this.repeats(hash, leading),
    );
  }

  /**
   * A schema that only a run's earlier events state is forgotten after three runs that do not complete. What it has
   * superseded then counts again, which must not show.
   */
  private staysFinal(leading: Listing, speaker: string): boolean {
    const { hash, job, run, isWritten } = leading;
    const isOwnEnd = (one: Sighting): boolean => one.job === job && one.run === run && one.completed === true;
    if (run === undefined || this.byHash.get(hash)?.seen.some(isOwnEnd)) return true;
    const superseded = isWritten ? this.listings.all : (this.all.get(speaker) ?? []);
    const { order } = this.schemaAt(leading);
    return !this.namesGoneColumns && superseded.every((one) => this.schemaAt(one).order === order);
  }

  /** A job's later schema, or its later rewrite, ends the columns that only its lineage has named. */
  private keepsNamed(speaker: string, job: string | undefined): boolean {
    const [first, ...others] = this.named.get(speaker) ?? [];
    if (!first || !this.listings.hasUnlistedColumns) return true;
    const leading = this.leadingOf(speaker);
    if (leading && !this.schemaAt(leading).isPartial) return false;
    return !this.rewritingJobs.has(job) || others.every(({ hash }) => hash === first.hash);
  }

  /** Whether a schema can take the place of its job's leading one, or stand beside it, without showing. */
  private repeats(hash: string, leading: Listing): boolean {
    const schema = this.schemaAt({ hash });
    const model = this.schemaAt(leading);
    if (!schema.names.every((name) => this.listings.live.has(name) && leading.names.has(name))) return false;
    if (hash === leading.hash) return true;
    // A read never supersedes a write. But in a run that rewrites the table, it replaces the columns too.
    if (leading.isFinal && model.isWritten && !schema.isWritten && !schema.replaces)
      return !leading.replaces || new Set(schema.names).size === leading.names.size;

    const isSame = (['order', 'isWritten', 'isPartial', 'replaces'] as const).every(
      (key) => schema[key] === model[key],
    );
    // Among schemas that are as telling, the hash decides which gives the order.
    const isRival = (one: Listing): boolean =>
      one.isWritten === leading.isWritten && one.names.size === leading.names.size;
    return (
      isSame &&
      this.listings.schemas.every((one) => !isRival(one) || this.schemaAt(one).order === model.order)
    );
  }

  /** The speaker's most telling schema, in a final sighting if it has one. */
  private leadingOf(speaker: string): Listing | undefined {
    const counting = this.counting.get(speaker) ?? [];
    const [first] = counting;
    return first?.isFinal
      ? first
      : (counting.find((one) => one.isFinal && one.hash === first?.hash) ?? first);
  }

  private schemaAt({ hash }: Pick<Listing, 'hash'>): Schema {
    return this.schemas.get(hash) as Schema;
  }
}

/** A schema that no job has stated speaks for itself. */
function speakerOf({ hash, job }: Pick<Listing, 'hash' | 'job'>): string {
  return job ?? hash;
}

function schemaOf({ attributes, written, replaces }: ContentOf<'description'>): Schema {
  const names = (attributes.columns ?? []).map(({ name }) => name.toLowerCase());
  const isPartial = attributes.columnsArePartial === true;
  return {
    names,
    order: JSON.stringify(names),
    isWritten: written === true,
    isPartial,
    replaces: !isPartial && (replaces ?? attributes.fromBigQuery !== undefined),
  };
}
