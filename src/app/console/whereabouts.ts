/** Where a subject is in Blindata, by its claims and by what the sink has cached. Blindata is never called. */
import { type Definition, isLive, policyFor } from '../../engine/definition.js';
import { type Gap, gap, GAPS } from '../../model/gaps.js';
import type { Claim, Detail } from '../../model/graph/summary.js';
import { redact } from '../../model/redact.js';
import { type Ref, refLabel, subjectId } from '../../model/ref.js';
import type { System } from '../../sinks/blindata/client/objects.js';
import { placementOf } from '../../sinks/blindata/resolve/places.js';
import { systemsKey } from '../../sinks/blindata/resolve/systems.js';
import type { Tenant } from '../../sinks/blindata/tenant/tenant.js';
import { type WriteCacheEntry, entityKey } from '../../sinks/blindata/write/write-cache.js';
import { omissionRulesOf } from '../../sources/openlineage/events/omissions.js';
import { isOpenLineage } from '../../sources/openlineage/events/settings.js';
import type { DefinitionFacts, Whereabouts } from './core/knowledge.js';

export interface Destinations {
  definitions: readonly Definition[];
  tenants: readonly Tenant[];
  /** The tenants are only in memory. */
  isPreview?: boolean;
}

type Verdict = Omit<Whereabouts, 'definition'>;

const UNCLAIMED: Record<Exclude<Claim['state'], 'stands'>, Verdict> = {
  gone: {
    outcome: 'gone',
    explanation:
      'A run dropped or renamed it, so it has no lineage. In Blindata it is deleted, or marked stale where policy forbids that. A newer event brings it back.',
  },
  failed: {
    outcome: 'elsewhere',
    explanation: 'Only failed runs have named it, so nothing shows that it exists.',
  },
  removed: {
    outcome: 'removed',
    explanation:
      'It went stale, was missing from a snapshot or a crawl, or was withdrawn. A newer event brings it back.',
  },
  path: { outcome: 'elsewhere', explanation: 'This path holds a table, and is cataloged as that table.' },
  hidden: {
    outcome: 'elsewhere',
    explanation:
      'The job has no entity: processLayer is off, or it names no dataset and includeJobsWithoutDatasets is off.',
  },
  unconfigured: {
    outcome: 'elsewhere',
    explanation: 'The definition is no longer in the configuration, so nothing is written for it.',
  },
};

export function whereaboutsOf(
  { ref, claims }: Detail,
  spelling: string | undefined,
  destinations: Destinations,
): Promise<Whereabouts[]> {
  return Promise.all(
    claims.map(async ({ definition: name, state }) => {
      const definition = destinations.definitions.find((one) => one.name === name) as Definition;
      const verdict =
        state === 'stands' ? await verdictOf(ref, spelling, definition, destinations) : UNCLAIMED[state];
      return { definition: name, ...verdict };
    }),
  );
}

async function verdictOf(
  ref: Ref,
  spelling: string | undefined,
  definition: Definition,
  { tenants, isPreview }: Destinations,
): Promise<Verdict> {
  const tenant = tenants.find(({ definitions }) => definitions.includes(definition));
  if (!tenant) {
    const why = isLive(definition)
      ? `writes only to ${definition.destinations.map(({ name }) => name).join(', ')}`
      : 'is now a dry run';
    return { outcome: 'elsewhere', explanation: `The definition ${why}, so nothing goes to Blindata.` };
  }
  const keys = [entityKey(tenant, definition.name, subjectId(ref)), systemsKey(tenant)];
  // Redis is a cache: without it there is less to say, and no error.
  const cached = await tenant.cache.get(keys).catch(() => []);
  const [cacheEntry, systems] = cached as [WriteCacheEntry?, System[]?];
  if (cacheEntry?.stored) {
    const { system, schema, name } = cacheEntry.stored;
    const place = { system, schema, name };
    return isPreview
      ? { outcome: 'planned', explanation: 'in a dry run', place }
      : { outcome: 'written', explanation: `connection ${tenant.connection}`, place };
  }

  const { choose, placeIn } = placementOf(definition, ref, spelling);
  const choice = systems ? choose(systems) : {};
  if (choice.gap && !choice.system && !choice.draft) return missing(choice.gap);
  const { schema = '', name = '' } = placeIn({ system: { uuid: '', name: '' } }) ?? {};
  const place = { system: (choice.system ?? choice.draft)?.name, schema, name };
  if (cacheEntry?.isRefused) {
    const explanation =
      'Blindata refused the last write of it, or of its System. The gaps that concern it say why.';
    return { outcome: 'refused', explanation, place };
  }
  if (!cacheEntry || cacheEntry.isWithdrawn) {
    const explanation =
      'It belongs here, but no write is on record: the sink has yet to reach it, or its cache has forgotten. To be sure, run: tributary verify';
    return { outcome: 'unconfirmed', explanation, place };
  }
  return choice.system && ref.type === 'dataset' && !policyFor(definition, ref).entityCreation
    ? {
        ...missing(gap('ENTITY_NOT_FOUND', refLabel(ref), `It is not in the System ${choice.system.name}`)),
        place,
      }
    : {
        outcome: 'missing',
        explanation: 'The sink last left it out. The gaps that concern it say why.',
        place,
      };
}

function missing(reason: Gap): Verdict {
  const { meaning, remedy } = GAPS[reason.code];
  return { outcome: 'missing', explanation: meaning, gap: { ...reason, remedy } };
}

/** The little of a definition that a page may see. */
export function factsOfDefinition(definition: Definition): DefinitionFacts {
  const { name, source } = definition;
  const readsEvents = isOpenLineage(definition);
  return {
    name,
    isCrawler: source.crawls !== undefined,
    isDryRun: !isLive(definition),
    allowedJobNamespaces: readsEvents ? definition.rules.allowedJobNamespaces.map(redact) : [],
    rules: readsEvents ? omissionRulesOf(definition.rules) : [],
  };
}
