/** How the outcome of a preview fits a tenant that is already filled. */
import { LocalEngine } from '../../engine/local/engine.js';
import { claimStands } from '../../engine/view.js';
import { distinct, getOrAdd, groupBy, sortBy } from '../../model/collections.js';
import { locate } from '../../model/names/locate.js';
import { type Ref, refLabel, subjectId } from '../../model/ref.js';
import { type Blindata, collect } from './client/blindata.js';
import { LocalTenant } from './local.js';
import { type WriteCacheEntry, entityKey } from './write/write-cache.js';

type Outcome = 'matched' | 'created';

export interface Fit {
  systems: { name: string; outcome: Outcome }[];
  tables: {
    namespace: string;
    name: string;
    outcome: Outcome | 'left out';
    entity?: { system: string; schema: string; name: string };
  }[];
  /** Entries for `namespaceMappings`, each with how many of its tables the System has by name. */
  suggestedMappings: {
    mapping: { match: string; database?: string; systemName: string };
    found: number;
    of: number;
  }[];
}

/** What a tenant held beforehand. */
export interface Inventory {
  systems: Set<string>;
  entities: Set<string>;
  systemsByTable: Map<string, Set<string>>;
}

export async function takeInventory(blindata: Blindata): Promise<Inventory> {
  const names = new Map((await collect(blindata.systems.list())).map(({ uuid, name }) => [uuid, name]));
  const inventory: Inventory = {
    systems: new Set(names.values()),
    entities: new Set(),
    systemsByTable: new Map(),
  };
  for await (const { uuid, system, schema, name } of blindata.entities.list()) {
    inventory.entities.add(uuid);
    getOrAdd(inventory.systemsByTable, likenessOf(schema ?? '', name), () => new Set<string>()).add(
      names.get(system.uuid) ?? '',
    );
  }
  return inventory;
}

export async function fitOf(
  { subjects, sink: tenant }: LocalEngine<LocalTenant>,
  before: Inventory,
): Promise<Fit> {
  const claimed = [...subjects.values()].flatMap(({ subject }) => {
    const claimant = tenant.definitions.find((definition) => claimStands(subject, definition));
    return claimant
      ? { ref: subject.ref, key: entityKey(tenant, claimant.name, subjectId(subject.ref)) }
      : [];
  });
  const wanted = sortBy(claimed, ({ ref }) => refLabel(ref));
  const cacheEntries = await tenant.cache.get<WriteCacheEntry>(wanted.map(({ key }) => key));
  const placed = wanted.map(({ ref }, index) => ({ ref, stored: cacheEntries[index]?.stored }));
  const datasets = placed.filter(({ ref }) => ref.type === 'dataset');
  const outcomeOf = (isKnown: boolean): Outcome => (isKnown ? 'matched' : 'created');

  const systems = distinct(placed.flatMap(({ stored }) => stored?.system ?? []));
  return {
    systems: systems.map((name) => ({ name, outcome: outcomeOf(before.systems.has(name)) })),
    tables: datasets.map(({ ref: { namespace, name }, stored }) => ({
      namespace,
      name,
      outcome: stored ? outcomeOf(before.entities.has(stored.uuid)) : 'left out',
      entity: stored && { system: stored.system, schema: stored.schema, name: stored.name },
    })),
    suggestedMappings: suggest(
      datasets.map(({ ref, stored }) => ({
        ref,
        isHoused: stored !== undefined && before.systems.has(stored.system),
      })),
      before,
    ),
  };
}

/** For each database that has no System yet, the one that holds most of its tables by name. */
function suggest(
  datasets: { ref: Ref; isHoused: boolean }[],
  { systemsByTable }: Inventory,
): Fit['suggestedMappings'] {
  const located = datasets.map(({ ref, isHoused }) => {
    const { project, database = project, schema, name } = locate(ref);
    return { namespace: ref.namespace, database, likeness: likenessOf(schema, name), isHoused };
  });
  const taken = new Set(located.flatMap(({ isHoused, likeness }) => (isHoused ? likeness : [])));
  return [
    ...groupBy(located, ({ namespace, database }) => JSON.stringify([namespace, database])).values(),
  ].flatMap((tables) => {
    if (tables.some(({ isHoused }) => isHoused)) return [];
    // A table that another database was matched to is not this one's as well.
    const free = tables.filter(({ likeness }) => !taken.has(likeness));
    const holders = groupBy(
      free.flatMap(({ likeness }) => [...(systemsByTable.get(likeness) ?? [])]),
      (system) => system,
    );
    const [best] = sortBy(holders.values(), ([system]) => system).sort((a, b) => b.length - a.length);
    const [{ namespace: match, database }] = tables;
    return best
      ? { mapping: { match, database, systemName: best[0] }, found: best.length, of: tables.length }
      : [];
  });
}

/** Blind to case and to the database, as a crawler may differ in both. */
function likenessOf(schema: string, name: string): string {
  return JSON.stringify([schema.slice(schema.lastIndexOf('.') + 1), name]).toLowerCase();
}
