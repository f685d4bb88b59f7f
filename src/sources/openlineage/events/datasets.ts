import { z } from 'zod';
import { getOrAdd } from '../../../model/collections.js';
import { type Gap, gap } from '../../../model/gaps.js';
import { isObject, type JsonObject } from '../../../model/json.js';
import { MAX_NAME_LENGTH } from '../../../model/names/dataset-name.js';
import { withoutHiddenColumns } from '../../../model/names/hidden-columns.js';
import { withoutDoubledDatabase } from '../../../model/names/internals.js';
import { type Ref, refKey, refLabel } from '../../../model/ref.js';
import type { Attributes } from '../../../model/statement.js';
import { datasetAttributes } from './attributes.js';
import { isHeaderProbe, realColumn } from './columns.js';
import { Facets, optionalText, shortList, text } from './facets.js';
import type { NamedDataset, Naming } from './naming.js';
import { oldNameOf } from './renames.js';
import { ShortNames } from './short-names.js';
import { Identifier, identityOf, isWholeStore, readSymlinks, standsOnlyFor } from './symlinks.js';
import type { Tally } from './tally.js';

/** What one event says of one dataset, over all the places in which it names it. */
export interface Mention {
  name: NamedDataset;
  attributes: Attributes;
  /** The columns that lineage or tags refer to. */
  columns: Set<string>;
  /** The event names a temporary table of it, so reading it is only a step in writing it. */
  isBeingBuilt: boolean;
  /** The event creates, overwrites or truncates the whole dataset, and not only a partition or a dated part of it. */
  isRewritten: boolean;
  /** Its schema is not that of the table, but a list of the columns that people have documented. */
  mayLackColumns?: boolean;
  /** The dataset that the event renames to this one. */
  renamedFrom?: Ref;
}

/** A dataset as it stands in `inputs`, `outputs` or `dataset`. */
export interface Listed {
  mention: Mention;
  /** Its position in the event's list, in which the datasets that are left out count too. */
  index: number;
  facets: Facets;
  /** Its `inputFacets` and `outputFacets`. */
  runFacets: Facets[];
}

/** How a facet names a dataset. */
export interface Reference {
  namespace?: unknown;
  name?: unknown;
  /** The column that is meant, in column lineage. */
  field?: unknown;
}

const Lifecycle = z.object({
  lifecycleStateChange: z.string().toUpperCase(),
  previousIdentifier: Identifier.nullish(),
});
/** What a Tributary adds to a dataset that it exports. */
const Exported = z.object({ spelling: text, location: optionalText, aliases: shortList(text) });

const REWRITES = new Set(['CREATE', 'OVERWRITE', 'TRUNCATE']);

/** An entry of one of the event's lists, before the symlinks of the other entries are known. */
interface Entry extends Omit<Listed, 'mention'> {
  isInput: boolean;
  /** The name in the entry itself. */
  sent: NamedDataset;
  /** The best of that name and the entry's symlinks. */
  chosen: NamedDataset;
  attributes: Attributes;
  /** The `lifecycleStateChange`, and for a RENAME the old name. */
  change?: string;
  previous?: NamedDataset;
}

/** The datasets of one event. Every reference to a dataset goes through here, so all agree on its name. */
export class Datasets {
  readonly mentions = new Map<string, Mention>();
  /** What each path or other second name stands for, by its `refKey`; `null` once the link is withdrawn. */
  readonly links = new Map<string, { path: Ref; table: NamedDataset | null }>();
  /** What the event drops, or renames away from. It counts only if the run completes. */
  readonly dropped: Ref[] = [];
  /** The datasets that are left out or that a rewrite has renamed, by `sentAs`. */
  readonly omitted = new Map<string, NamedDataset>();
  private entries: Entry[] = [];
  private readonly headerProbes = new Set<Entry>();
  /** The chosen name for each name that has a symlink in this event, by `sentAs`: partitions and all. */
  private readonly chosenNames = new Map<string, NamedDataset>();
  /** The entries for an engine's own datasets, by `sentAs`. */
  private readonly internals = new Map<string, Entry>();
  /** The datasets that each name in a facet may mean, by `sentAs`. */
  private readonly referred = new Map<string, Mention[]>();
  private shortNames?: ShortNames;
  private readonly listedKeys = new Set<string>();
  private readonly leftOut = new Set<string>();

  constructor(
    private readonly owner: string,
    private readonly naming: Naming,
    private readonly tally: Tally,
  ) {}

  /** Without its catalog, dbt lists only the columns that are documented, and mostly without types. */
  doubtUntypedSchemas(): void {
    for (const mention of this.mentions.values())
      mention.mayLackColumns = mention.attributes.columns?.some(({ type }) => !type);
  }

  /** Whether the event lists datasets, but only reads an engine's own files or probes the header of a file. */
  get hasOnlyInternals(): boolean {
    const isInternal = (entry: Entry): boolean => entry.chosen.isInternal || this.headerProbes.has(entry);
    return this.entries.length > 0 && this.entries.every((entry) => entry.isInput && isInternal(entry));
  }

  /** Reads the event's lists together, since a symlink in one holds for all. */
  list<Key extends string>(lists: Record<Key, unknown>): Record<Key, Listed[]> {
    const read = Object.entries(lists).map(([where, list]) => [where, this.readList(where, list)] as const);
    this.entries = read.flatMap(([, entries]) => entries);
    for (const entry of this.entries)
      if (entry.chosen.isInternal) this.internals.set(entry.sent.sentAs, entry);
    // A metadata table is sent under the path of its table. If the event lists both, the path means the table.
    for (const entry of this.entries) if (!entry.chosen.isInternal) this.internals.delete(entry.sent.sentAs);

    const onlyReads = this.entries.every(({ isInput }) => isInput);
    const listed = read.map(([where, entries]) => [
      where,
      entries.flatMap((entry) => this.admit(entry, onlyReads) ?? []),
    ]);
    for (const key of this.mentions.keys()) this.listedKeys.add(key);
    return Object.fromEntries(listed) as Record<Key, Listed[]>;
  }

  /** The dataset that a facet refers to, unless it is invalid, ambiguous, ignored or an engine's own. */
  refer(where: string, reference: Reference): Mention | undefined {
    const sent = this.nameOf(where, reference);
    if (!sent || this.internals.has(sent.sentAs)) return undefined;
    const candidates = getOrAdd(this.referred, sent.sentAs, () => [
      ...new Set(this.fullNames(sent).flatMap((name) => this.mention(name) ?? [])),
    ]);
    if (candidates.length <= 1) return candidates[0];
    // A short name fits several tables. Their schemas may show that only one has the column.
    const { field } = reference;
    const fitting = candidates.filter((table) => typeof field !== 'string' || realColumn(table, field));
    return fitting.length === 1 ? fitting[0] : undefined;
  }

  /** The facets of the staging folder or temporary result that a facet refers to, if this event writes it. */
  facetsOfInternal(where: string, reference: Reference): Facets | undefined {
    const sent = this.internals.size > 0 ? this.nameOf(where, reference) : undefined;
    const entry = sent && this.internals.get(sent.sentAs);
    return entry && !entry.isInput ? entry.facets : undefined;
  }

  private readList(where: string, list: unknown): Entry[] {
    if (list === undefined || list === null) return [];
    if (!Array.isArray(list)) {
      this.tally.report('INVALID_DATASET', this.owner, `${where} is not a list`);
      return [];
    }
    this.tally.count('entries in its lists', list.length);
    return list.flatMap((dataset: unknown, index) => {
      const entry = this.readEntry(`${where}[${index}]`, isObject(dataset) ? dataset : {});
      return entry ? [{ ...entry, index, isInput: where === 'inputs' }] : [];
    });
  }

  private readEntry(where: string, dataset: JsonObject): Omit<Entry, 'index' | 'isInput'> | undefined {
    const plain = this.nameOf(where, dataset);
    if (!plain) return undefined;
    const facetsOf = (sent: unknown): Facets => new Facets(sent, refLabel(plain.ref), this.tally);
    const facets = facetsOf(dataset.facets);
    const exported = facets.read('tributary', Exported);
    const symlinks = readSymlinks(facets);
    const { lifecycleStateChange: change, previousIdentifier } =
      facets.read('lifecycleStateChange', Lifecycle) ?? {};

    const symlinkedTable = symlinks?.find(({ type }) => type === 'TABLE')?.name;
    // The path of a table keeps its dates.
    const naming = symlinkedTable === undefined ? 'dataset' : 'table';
    const name = change === 'DROP' ? withoutDoubledDatabase(String(dataset.name)) : String(dataset.name);
    const named = this.naming[naming](String(dataset.namespace), name) ?? plain;
    const sent =
      exported?.spelling.toLowerCase() === named.ref.name ? { ...named, spelling: exported.spelling } : named;
    // An export names each path that holds a table by itself. A table's location need not be one.
    const isExportedTable = Boolean(exported) && sent.store.family !== 'files';
    const identifiers = (symlinks ?? []).filter(({ type }) => !isExportedTable || type === 'TABLE');
    const { chosen, others, attributes: ofSymlinks } = identityOf(sent, identifiers, this.naming);
    if (symlinks === null) this.links.set(refKey(sent.ref), { path: sent.ref, table: null });
    if (!chosen.isInternal) this.link(others, chosen);

    // Without the facet, the event says nothing of other names. A `_deleted` facet clears the location.
    let attributes: Attributes = {};
    if (exported) attributes = { location: exported.location ?? null, aliases: exported.aliases };
    else if (symlinks) attributes = ofSymlinks;
    else if (symlinks === null) attributes = { ...ofSymlinks, location: null };
    const previous =
      change === 'RENAME' && previousIdentifier
        ? this.nameOf('previousIdentifier', previousIdentifier, naming)
        : undefined;

    return {
      sent,
      chosen,
      change,
      previous: previous && oldNameOf({ previous, sent, chosen, symlinkedTable }, this.naming),
      facets,
      runFacets: [dataset.inputFacets, dataset.outputFacets].map(facetsOf),
      attributes,
    };
  }

  private link(others: NamedDataset[], chosen: NamedDataset): void {
    for (const other of others.filter((name) => !isWholeStore(name))) {
      this.tally.count('jobs, datasets and checks', 1);
      this.chosenNames.set(other.sentAs, chosen);
      if (standsOnlyFor(other, chosen)) this.links.set(refKey(other.ref), { path: other.ref, table: chosen });
    }
  }

  private admit(entry: Entry, onlyReads: boolean): Listed | undefined {
    const { sent, chosen, change, previous, index, facets, runFacets } = entry;
    const whole = sent.isPart ? undefined : this.whole(chosen);
    if (change === 'DROP') {
      if (whole) this.drop(whole);
      return undefined;
    }
    // A table that keeps its path when it is renamed has that path as its old name too. Nothing is dropped then.
    const old = previous && this.whole(previous);
    const renamedFrom = old && refKey(old) !== refKey(this.actual(chosen).ref) ? old : undefined;
    if (renamedFrom) this.drop(renamedFrom);

    const mention = this.mention(chosen);
    if (!mention) return undefined;
    if (whole && change && REWRITES.has(change)) mention.isRewritten = true;
    if (whole && renamedFrom) mention.renamedFrom = renamedFrom;
    this.describe(mention, entry, onlyReads);
    return { mention, index, facets, runFacets };
  }

  private describe(mention: Mention, entry: Entry, onlyReads: boolean): void {
    const name = this.actual(entry.chosen);
    const attributes = { ...datasetAttributes(entry.facets), ...entry.attributes };
    // A table that is stored as text may well have one column named `value`.
    if (onlyReads && !attributes.aliases && isHeaderProbe({ name, attributes }, this.owner)) {
      this.headerProbes.add(entry);
      attributes.columns = undefined;
    }
    // Only readers see hidden columns. If a writer lists a column of such a name, it is a real one.
    if (entry.isInput && attributes.columns) {
      const visible = withoutHiddenColumns(name.store, attributes.columns);
      attributes.columns = visible.length > 0 ? visible : undefined;
    }
    if (name.isTemporary) Object.assign(attributes, { datasetType: undefined, location: undefined });

    const stated = Object.entries(attributes).filter(([, value]) => value !== undefined);
    Object.assign(mention.attributes, Object.fromEntries(stated));
    // The spelling that comes with the schema is the one shown.
    if (attributes.columns) mention.name = name;
    for (const { column } of attributes.tags ?? []) if (column) mention.columns.add(column);
  }

  private drop(dataset: Ref): void {
    this.tally.count('jobs, datasets and checks', 1);
    this.dropped.push(dataset);
  }

  /** The dataset that a name stands for, unless it is left out or the name covers only a part of it. */
  private whole(sent: NamedDataset): Ref | undefined {
    const { ref, isPart, isInternal, ignored } = this.actual(sent);
    return sent.isPart || isPart || isInternal || ignored ? undefined : ref;
  }

  /** Follows the event's symlinks. Each step leads to a name of higher precedence, so there is a last one. */
  private actual(sent: NamedDataset): NamedDataset {
    let name = this.chosenNames.get(sent.sentAs) ?? sent;
    for (let next; (next = this.links.get(refKey(name.ref))?.table);) name = next;
    return name;
  }

  /** The tables that a name may be short for, or else the name itself. */
  private fullNames(sent: NamedDataset): NamedDataset[] {
    if (this.listedKeys.has(refKey(this.actual(sent).ref))) return [sent];
    this.shortNames ??= new ShortNames(this.entries, this.naming);
    const tables = this.shortNames.candidates(sent);
    return tables.length > 0 ? tables : [this.naming.underlying(sent)];
  }

  private mention(sent: NamedDataset): Mention | undefined {
    const name = this.actual(sent);
    const key = refKey(name.ref);
    if (name.isInternal || name.ignored || name.rewrite) this.omitted.set(name.sentAs, name);
    if (name.isInternal) return undefined;
    if (name.ignored) {
      this.leaveOut(key, name.ignored.gap);
      return undefined;
    }
    if (!this.mentions.has(key)) this.tally.count('jobs, datasets and checks', 1);
    const mention = getOrAdd(this.mentions, key, () => ({
      name,
      attributes: {},
      columns: new Set<string>(),
      isBeingBuilt: false,
      isRewritten: false,
    }));
    mention.isBeingBuilt ||= name.isTemporary;
    return mention;
  }

  private nameOf(
    where: string,
    { namespace, name }: Reference,
    naming: 'dataset' | 'table' = 'dataset',
  ): NamedDataset | undefined {
    const named =
      typeof namespace === 'string' && typeof name === 'string'
        ? this.naming[naming](namespace, name)
        : undefined;
    if (!named) {
      const which = typeof name === 'string' && name ? `${where} (${name})` : where;
      const message = `${which} needs a namespace and a name of 1 to ${MAX_NAME_LENGTH} characters`;
      this.leaveOut(JSON.stringify([namespace, name]), gap('INVALID_DATASET', this.owner, message));
    }
    return named;
  }

  private leaveOut(key: string, reason: Gap | undefined): void {
    if (reason && !this.leftOut.has(key)) this.tally.report(reason.code, reason.subject, reason.message);
    this.leftOut.add(key);
  }
}
