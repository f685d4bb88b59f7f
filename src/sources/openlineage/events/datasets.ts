import { z } from 'zod';
import { distinct, getOrAdd, sortBy } from '../../../model/collections.js';
import { type Gap, gap } from '../../../model/gaps.js';
import { MAX_NAME_LENGTH } from '../../../model/names/dataset-name.js';
import { type Ref, refKey, refLabel } from '../../../model/ref.js';
import type { Attributes } from '../../../model/statement.js';
import { datasetAttributes } from './attributes.js';
import { isObject } from '../../../model/json.js';
import { entries, Facets, optionalText, shortList, text } from './facets.js';
import type { NamedDataset, Naming } from './naming.js';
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

const Symlinks = z.object({ identifiers: entries });
const Identifier = z.object({ namespace: z.string(), name: z.string(), type: optionalText });
const Lifecycle = z.object({
  lifecycleStateChange: z.string().toUpperCase(),
  previousIdentifier: Identifier.nullish(),
});
/** What a Tributary adds to a dataset that it exports. */
const Exported = z.object({ spelling: text, location: optionalText, aliases: shortList(text) });

const REWRITES = new Set(['CREATE', 'OVERWRITE', 'TRUNCATE']);

interface Sent extends Omit<Listed, 'mention'> {
  name: NamedDataset;
  attributes: Attributes;
}

/** The datasets of one event. Every reference to a dataset goes through here, so all agree on its name. */
export class Datasets {
  readonly mentions = new Map<string, Mention>();
  /** The table that each storage path holds, by the path's `refKey`; `null` once the link is withdrawn. */
  readonly links = new Map<string, { path: Ref; table: NamedDataset | null }>();
  /** What the event drops, or renames away from. It counts only if the run completes. */
  readonly dropped: Ref[] = [];
  /** The table of each path that has a symlink in this event, partitions and all. */
  private readonly tablesAsSent = new Map<string, NamedDataset>();
  private readonly leftOut = new Set<string>();

  constructor(
    private readonly owner: string,
    private readonly naming: Naming,
    private readonly tally: Tally,
  ) {}

  /** Reads the event's lists together, since a symlink in one holds for all. */
  list<Key extends string>(lists: Record<Key, unknown>): Record<Key, Listed[]> {
    const sent = Object.entries(lists).map(([where, list]) => [where, this.readList(where, list)] as const);
    const listed = sent.map(([where, list]) => [where, list.flatMap((one) => this.admit(one) ?? [])]);
    return Object.fromEntries(listed) as Record<Key, Listed[]>;
  }

  /** The dataset that a facet refers to, unless it is invalid or ignored. */
  refer(where: string, reference: { namespace?: unknown; name?: unknown }): Mention | undefined {
    const name = this.nameOf(where, reference);
    return name && this.mention(name);
  }

  private readList(where: string, list: unknown): Sent[] {
    if (list === undefined || list === null) return [];
    if (!Array.isArray(list)) {
      this.tally.report('INVALID_DATASET', this.owner, `${where} is not a list`);
      return [];
    }
    this.tally.count('entries in its lists', list.length);
    return list.flatMap((dataset: unknown, index) => {
      const object = isObject(dataset) ? dataset : {};
      const sent = this.nameOf(`${where}[${index}]`, object);
      if (!sent) return [];
      const facets = new Facets(object.facets, refLabel(sent.ref), this.tally);
      const own = facets.read('tributary', Exported);
      const name = own?.spelling.toLowerCase() === sent.ref.name ? { ...sent, spelling: own.spelling } : sent;
      const runFacets = [object.inputFacets, object.outputFacets].map(
        (sent) => new Facets(sent, refLabel(name.ref), this.tally),
      );
      // An export names each path that holds a table by itself. A table's location need not be one.
      const linked = own && name.store.family !== 'files' ? {} : this.readSymlinks(name, facets);
      const attributes = own ? { location: own.location ?? null, aliases: own.aliases } : linked;
      return [{ name, index, facets, runFacets, attributes }];
    });
  }

  private admit({ name, index, facets, runFacets, attributes }: Sent): Listed | undefined {
    const { lifecycleStateChange: change, previousIdentifier } =
      facets.read('lifecycleStateChange', Lifecycle) ?? {};
    const renamed =
      change === 'RENAME' && previousIdentifier
        ? this.nameOf('previousIdentifier', previousIdentifier)
        : undefined;
    const gone = change === 'DROP' ? name : renamed;
    const dropped = gone && this.whole(gone);
    if (dropped) {
      this.tally.count('jobs, datasets and checks', 1);
      this.dropped.push(dropped);
    }

    const mention = change === 'DROP' ? undefined : this.mention(name);
    if (!mention) return undefined;
    if (change && REWRITES.has(change) && this.whole(name)) mention.isRewritten = true;
    if (dropped && this.whole(name) && refKey(dropped) !== refKey(mention.name.ref))
      mention.renamedFrom = dropped;
    const sent = datasetAttributes(facets);
    const stated = Object.entries({
      ...sent,
      ...attributes,
      ...(this.actual(name).isTemporary && { datasetType: undefined, location: undefined }),
    });
    Object.assign(mention.attributes, Object.fromEntries(stated.filter(([, value]) => value !== undefined)));
    // The spelling that comes with the schema is the one shown.
    if (stated.some(([key, value]) => key === 'columns' && value)) mention.name = this.actual(name);
    for (const { column } of sent.tags ?? []) if (column) mention.columns.add(column);
    return { mention, index, facets, runFacets };
  }

  /** The dataset that a name stands for, unless it is ignored or the name covers only a part of it. */
  private whole(sent: NamedDataset): Ref | undefined {
    const { ref, isPart, ignored } = this.actual(sent);
    return sent.isPart || isPart || ignored ? undefined : ref;
  }

  private actual(sent: NamedDataset): NamedDataset {
    return this.tablesAsSent.get(sent.sentAs) ?? this.links.get(refKey(sent.ref))?.table ?? sent;
  }

  private mention(sent: NamedDataset): Mention | undefined {
    const name = this.actual(sent);
    const key = refKey(name.ref);
    if (name.ignored) return void this.leaveOut(key, name.ignored.gap);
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
    { namespace, name }: { namespace?: unknown; name?: unknown },
  ): NamedDataset | undefined {
    const named =
      typeof namespace === 'string' && typeof name === 'string'
        ? this.naming.dataset(namespace, name)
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

  /**
   * Spark names a table by its path, with the table as a symlink, or the other way round. Any other
   * symlink, such as Flink's SQL table over a topic, is only another name.
   */
  private readSymlinks(own: NamedDataset, facets: Facets): Attributes {
    const facet = facets.read('symlinks', Symlinks);
    if (facet === undefined) return {};
    if (facet === null && own.store.family === 'files')
      this.links.set(refKey(own.ref), { path: own.ref, table: null });

    const identifiers = facets.each('symlinks.identifiers', facet?.identifiers ?? [], Identifier);
    const symlinks = sortBy(identifiers, refLabel).flatMap((identifier) => {
      const type = identifier.type?.toUpperCase();
      const isTableOfPath = type === 'TABLE' && own.store.family === 'files';
      const name = this.naming[isTableOfPath ? 'symlinkedTable' : 'dataset'](
        identifier.namespace,
        identifier.name,
      );
      return name ? [{ name, type }] : [];
    });
    const [wanted, family] = own.store.family === 'files' ? ['TABLE', 'database'] : ['LOCATION', 'files'];
    const partner = symlinks.find(({ name, type }) => type === wanted && name.store.family === family);
    const others = symlinks.filter((symlink) => symlink !== partner);
    const aliases = distinct(others.map(({ name, type }) => aliasOf(name, type)));
    if (!partner || own.store.family === 'other') return { aliases, location: facet ? undefined : null };

    const [path, table] = own.store.family === 'files' ? [own, partner.name] : [partner.name, own];
    // A whole bucket is not one table.
    if (path.ref.name !== '/') {
      this.tally.count('jobs, datasets and checks', 1);
      this.tablesAsSent.set(path.sentAs, table);
      if (holdsOnly(path, table)) this.links.set(refKey(path.ref), { path: path.ref, table });
    }
    return { aliases, location: urlOf(path.ref) };
  }
}

/** What is left of `wh/region=eu` may hold other tables too, unless it is named after this one. */
function holdsOnly(path: NamedDataset, table: NamedDataset): boolean {
  return (
    !path.isPart ||
    path.ref.name.split('/').at(-1)?.toLowerCase() === table.ref.name.split('.').at(-1)?.toLowerCase()
  );
}

/** A table whose metastore is given as a folder is known by its name alone. */
function aliasOf({ ref, store, spelling }: NamedDataset, type: string | undefined): string {
  if (store.family !== 'files') return spelling;
  return type === 'TABLE' ? spelling.slice(spelling.lastIndexOf('/') + 1) : urlOf(ref);
}

function urlOf({ namespace, name }: Ref): string {
  const separator = name.startsWith('/') ? '' : '/';
  return namespace.includes('://') ? namespace + separator + name : `${namespace}:${name}`;
}
