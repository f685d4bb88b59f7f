/** Which System a subject belongs in, given the Systems that exist. Nothing here calls Blindata. */
import {
  type ActionRules,
  type Definition,
  type HoldingSystem,
  policyFor,
} from '../../../engine/definition.js';
import type { PLACEHOLDERS } from '../../../engine/rules.js';
import { shorten } from '../../../model/digest.js';
import { type Gap, gap } from '../../../model/gaps.js';
import { matchesGlob } from '../../../model/glob.js';
import type { Location } from '../../../model/names/locate.js';
import {
  matchesNamespaceOf,
  namesWithinDatabase,
  type QualifiedName,
} from '../../../model/names/matching.js';
import { parseNamespace } from '../../../model/names/namespace.js';
import { type Draft, MAX_NAME_LENGTH, type System, valuesOf } from '../client/objects.js';

/** The properties by which Blindata's own connectors mark Systems. */
export const SYSTEM_STAMPS = {
  namespace: 'openLineageNamespace',
  project: 'bigQueryProjectId',
  owner: 'openLineageOwner',
  jobs: 'openLineageJobSystem',
  /** Ours: in the place of `owner`, on a System that a DATAFORM job created. */
  crawler: 'tributary.owner',
  /** Ours: the System was there already, and was taken for a bucket or a project only because of its name. */
  adopted: 'tributary.adopted',
} as const;

const PROJECT_SCHEME = 'bigquery://';

export type Stamp = { name: string; value: string };

export interface Choice {
  system?: System;
  /** To be added to `system`. */
  stamps?: Stamp[];
  /** To be created, as there is no `system`. */
  draft?: Draft<System>;
  /** The System that has the name of `draft`, and the name that it is to get first. */
  rename?: { system: System; name: string };
  isDatabaseMapped?: boolean;
  /** Another database of the namespace, which a mapping gives `system` to. */
  mappedRival?: string;
  gap?: Gap;
}

export function datasetSystem(
  definition: Definition,
  dataset: QualifiedName,
  location: Location,
  systems: readonly System[],
): Choice {
  const database = (location.project ?? location.database)?.toLowerCase();
  const mappings = definition.rules.namespaceMappings.filter(
    (mapping) =>
      (mapping.database?.toLowerCase() ?? database) === database &&
      matchesNamespaceOf(mapping.match, dataset),
  );
  const rivalIn = (system: System | undefined): string | undefined =>
    system &&
    definition.rules.namespaceMappings.find(
      (mapping) =>
        mapping.database !== undefined &&
        matchesNamespaceOf(mapping.match, dataset) &&
        named(mapping, systems) === system,
    )?.database;
  for (const mapping of mappings) {
    const system = named(mapping, systems);
    if (system)
      return mapping.database === undefined
        ? { system, mappedRival: rivalIn(system) }
        : { system, isDatabaseMapped: true };
  }
  const skipped = mappings.map(({ systemName, systemUuid }) => systemName ?? systemUuid).join(' or ');
  const unmapped = unmappedSystem(definition, dataset, location, systems);
  const choice = { ...unmapped, mappedRival: rivalIn(unmapped.system) };
  return skipped && !choice.gap
    ? { ...choice, gap: gap('MAPPED_SYSTEM_NOT_FOUND', dataset.namespace, `There is no System ${skipped}`) }
    : choice;
}

function unmappedSystem(
  definition: Definition,
  dataset: QualifiedName,
  location: Location,
  systems: readonly System[],
): Choice {
  const { namespace } = dataset;
  const stamp: Stamp = location.project
    ? { name: SYSTEM_STAMPS.project, value: location.project }
    : { name: SYSTEM_STAMPS.namespace, value: shorten(namespace, MAX_NAME_LENGTH) };
  const fullName = location.project ? PROJECT_SCHEME + location.project : namespace;
  const create = (name: string): Choice => {
    const {
      creation,
      technology = location.store.technology,
      subtype = location.store.subtype,
    } = policyFor(definition, dataset);
    return creation === 'NEVER'
      ? {
          gap: gap(
            'UNMAPPED_NAMESPACE',
            fullName,
            `No System has the property ${stamp.name} = ${stamp.value}`,
          ),
        }
      : { draft: { name, technology, subtype, additionalProperties: [stamp, ownerStamp(definition)] } };
  };

  const { projectSystems = [], projectSystemNamePattern = '<projectId>' } = definition.bigQuery ?? {};
  const pin = projectSystems.find(({ projectId }) => projectId === location.project);
  if (pin) {
    // A dry run knows no uuid, and plans the System as new.
    const systemName = pin.systemName ?? (definition.connection ? undefined : pin.systemUuid);
    const system = named({ ...pin, systemName }, systems);
    return system ? { system } : systemName ? create(systemName) : { gap: pinNotFound(pin.projectId) };
  }

  // The closest match comes first, since there may be a System for each spelling.
  const claimants = [
    ...systemsOfDatabase(dataset, location, systems),
    ...systems.filter((system) => valuesOf(system, stamp.name).includes(stamp.value)),
    ...systems.filter((system) => !location.project && namespacesOf(system).includes(namespace)),
  ];
  // A System that people mapped wins over one that was created for want of it.
  const stamped = claimants.find((system) => ownersOf(system).length === 0) ?? claimants[0];
  if (stamped) return { system: stamped };

  const shortName = location.project
    ? projectSystemNamePattern.replaceAll('<projectId>', () => location.systemName)
    : location.systemName;
  const useName = (name: string): Choice => {
    const system = named({ systemName: name }, systems);
    const adopted =
      name === shortName && name !== fullName ? [{ name: SYSTEM_STAMPS.adopted, value: 'true' }] : [];
    return system ? { system, stamps: [stamp, ...adopted] } : create(name);
  };
  const name = shorten(shortName, MAX_NAME_LENGTH);
  const holder = named({ systemName: name }, systems);
  const held = holder && valuesOf(holder, SYSTEM_STAMPS.adopted).length === 0 ? fullNamesOf(holder) : [];
  const [heldName] = held;
  if (!holder || heldName === undefined) return useName(name);

  const mayRename =
    held.length === 1 &&
    ownersOf(holder).length > 0 &&
    rankOf(fullName, name) < rankOf(heldName, name) &&
    !named({ systemName: heldName }, systems) &&
    !definition.rules.namespaceMappings.some(({ systemName }) => systemName === name);
  if (mayRename) return { ...create(name), rename: { system: holder, name: heldName } };
  const isOfAnotherKind = held.some((other) => isProject(other) !== isProject(fullName) || other === name);
  return useName(isOfAnotherKind ? shorten(fullName, MAX_NAME_LENGTH) : name);
}

/**
 * A namespace without a scheme, a BigQuery project and a bucket can all want one name. The lowest rank gets it,
 * whichever came first, and the others are named in full.
 */
function rankOf(fullName: string, wanted: string): number {
  if (fullName === wanted) return 0;
  return isProject(fullName) ? 1 : 2;
}

function isProject(fullName: string): boolean {
  return fullName.startsWith(PROJECT_SCHEME);
}

/** The namespaces and projects that the System is stamped for. */
function fullNamesOf(system: System): string[] {
  const projects = valuesOf(system, SYSTEM_STAMPS.project).map((project) => PROJECT_SCHEME + project);
  return [...namespacesOf(system), ...projects];
}

export function pinNotFound(project: string): Gap {
  return gap('PINNED_SYSTEM_NOT_FOUND', project, `systems.projectSystems[${project}] not found`);
}

export function actionSystem(
  definition: Definition,
  actions: ActionRules,
  systems: readonly System[],
): Choice {
  const name = shorten(actions.system.name, MAX_NAME_LENGTH);
  const system = named({ systemName: name }, systems);
  const additionalProperties = [ownerStamp(definition)];
  return system
    ? { system }
    : { draft: { name, technology: actions.system.technology, subtype: 'JOB', additionalProperties } };
}

export function jobSystem(definition: Definition, namespace: string, systems: readonly System[]): Choice {
  const stamp: Stamp = { name: SYSTEM_STAMPS.jobs, value: definition.uuid };
  const holdsJobs = (system: System): boolean => valuesOf(system, stamp.name).length > 0;
  const use = (system: System): Choice => ({ system, stamps: holdsJobs(system) ? undefined : [stamp] });
  const create = (name: string, { technology = 'OpenLineage', subtype = 'JOB' }): Choice => ({
    draft: { name, technology, subtype, additionalProperties: [stamp, ownerStamp(definition)] },
  });
  const byDefault = (reason?: Gap): Choice => {
    const { openLineageSystem } = definition.rules;
    const system = named({ systemName: openLineageSystem.name }, systems);
    return { ...(system ? use(system) : create(openLineageSystem.name, openLineageSystem)), gap: reason };
  };

  const rule = definition.rules.jobSystems.find(({ match }) => matchesGlob(match, namespace));
  if (!rule) return byDefault();
  const systemName = rule.nameTemplate === undefined ? rule.systemName : fill(rule.nameTemplate, namespace);
  const system = named({ ...rule, systemName }, systems);
  if (system) {
    if (rule.shared || holdsJobs(system)) return use(system);
    return byDefault(
      gap('JOB_SYSTEM_NOT_SHARED', namespace, `The System ${system.name} holds no OpenLineage jobs`),
    );
  }
  if (systemName && rule.creation === 'IF_MISSING') return create(systemName, rule);
  const wanted = rule.systemUuid ?? (systemName || `that ${rule.nameTemplate} names`);
  return byDefault(gap('JOB_SYSTEM_NOT_FOUND', namespace, `There is no System ${wanted}`));
}

/** The Systems whose property names the dataset's database, as `postgres://db/shop` does. */
function systemsOfDatabase(
  dataset: QualifiedName,
  { store }: Location,
  systems: readonly System[],
): System[] {
  const folded = (namespace: string): string => (store.ignoresCase ? namespace.toLowerCase() : namespace);
  const databases = namesWithinDatabase(dataset).map(({ namespace }) => folded(namespace));
  return systems.filter((system) => namespacesOf(system).some((one) => databases.includes(folded(one))));
}

/** Every System is looked at for every namespace, so its own are parsed only once. */
const parsedNamespaces = new WeakMap<System, string[]>();

function namespacesOf(system: System): string[] {
  const namespaces =
    parsedNamespaces.get(system) ??
    valuesOf(system, SYSTEM_STAMPS.namespace).map((value) => parseNamespace(value).canonical);
  parsedNamespaces.set(system, namespaces);
  return namespaces;
}

/** The uuid of the definition that created the System, if one did. */
export function ownersOf(system: System): string[] {
  return [SYSTEM_STAMPS.owner, SYSTEM_STAMPS.crawler].flatMap((stamp) => valuesOf(system, stamp));
}

export function ownerStamp({ uuid, actions }: Definition): Stamp {
  return { name: actions ? SYSTEM_STAMPS.crawler : SYSTEM_STAMPS.owner, value: uuid };
}

function named(
  wanted: { systemName?: string; systemUuid?: string },
  systems: readonly System[],
): System | undefined {
  return systems.find(({ name, uuid }) => name === wanted.systemName || uuid === wanted.systemUuid);
}

function fill(template: string, namespace: string): string {
  const [, scheme = '', rest = ''] = /^(?:([^:/]+):\/\/)?(.*)$/s.exec(namespace) ?? [];
  const segments = rest.split('/').filter(Boolean);
  const [host = '', ...path] = segments;
  const values: Record<(typeof PLACEHOLDERS)[number], string> = {
    namespace,
    scheme,
    host,
    path: path.join('/'),
    lastSegment: segments.at(-1) ?? '',
  };
  return shorten(
    template.replace(/\{(\w+)\}/g, (_, name: keyof typeof values) => values[name]).trim(),
    MAX_NAME_LENGTH,
  );
}

export function holdingSystem({ uuid }: Definition, system: System): HoldingSystem {
  return { name: system.name, isOwn: valuesOf(system, SYSTEM_STAMPS.owner).includes(uuid) };
}

/** The Systems that the definition's mappings name, for where Blindata cannot be asked. */
export function mappedSystems({ rules }: Definition): System[] {
  return rules.namespaceMappings.map(({ systemName, systemUuid }) => {
    const name = systemName ?? systemUuid ?? '';
    return { uuid: name, name };
  });
}
