/** The facets that describe a dataset or a job, in the versions of the specification that we emit. */
import type { ExportedEntity, ExportedResult } from '../../engine/export/destination.js';
import type { LastRun } from '../../model/activity.js';
import { getOrAdd } from '../../model/collections.js';
import type { CurrentColumn } from '../../model/current.js';
import { INHERITED_TAG_PREFIX, originsText } from '../../model/inherited.js';
import type { JsonObject } from '../../model/json.js';
import { datasetName } from '../../model/names/dataset-name.js';
import type { Ref } from '../../model/ref.js';
import type { Check } from '../../model/statement.js';
import { formatEventTime } from '../../model/time.js';
import type { EventStyle } from './settings.js';

const SPEC = 'https://openlineage.io/spec';
export const CORE_SCHEMA = `${SPEC}/2-0-2/OpenLineage.json`;

/** `*` stands for `Dataset` or `Job`. */
const SCHEMAS = {
  columnLineage: ['1-2-0', 'ColumnLineageDatasetFacet'],
  dataQualityAssertions: ['1-1-0', 'DataQualityAssertionsDatasetFacet'],
  dataQualityMetrics: ['1-0-0', 'DataQualityMetricsDatasetFacet'],
  datasetType: ['1-0-1', 'DatasetTypeDatasetFacet'],
  documentation: ['1-1-0', 'Documentation*Facet'],
  errorMessage: ['1-0-1', 'ErrorMessageRunFacet'],
  jobType: ['2-0-4', 'JobTypeJobFacet'],
  lifecycleStateChange: ['1-0-1', 'LifecycleStateChangeDatasetFacet'],
  lineage: ['1-0-0', 'Lineage*Facet', 'LineageFacet'],
  outputStatistics: ['1-0-2', 'OutputStatisticsOutputDatasetFacet'],
  ownership: ['1-0-1', 'Ownership*Facet'],
  processing_engine: ['1-1-1', 'ProcessingEngineRunFacet'],
  schema: ['1-2-0', 'SchemaDatasetFacet'],
  sourceCode: ['1-0-1', 'SourceCodeJobFacet'],
  sql: ['1-1-0', 'SQLJobFacet'],
  symlinks: ['1-0-1', 'SymlinksDatasetFacet'],
  tags: ['1-0-0', 'Tags*Facet'],
} as const;

const INPUT_SCHEMAS = {
  ...SCHEMAS,
  dataQualityMetrics: ['1-0-3', 'DataQualityMetricsInputDatasetFacet'],
} as const;

/** Without the members that every facet has. `tributary` is our own. */
export type Facets = Partial<Record<keyof typeof SCHEMAS | 'tributary', JsonObject>>;

export function stamped(
  facets: Facets,
  of: 'Dataset' | 'InputDataset' | 'OutputDataset' | 'Job' | 'Run',
  producer: string,
): JsonObject {
  const schemaOf = (name: keyof Facets): string => {
    if (name === 'tributary') return `${CORE_SCHEMA}#/$defs/${of}Facet`;
    const [version, type, file = type] = (of === 'InputDataset' ? INPUT_SCHEMAS : SCHEMAS)[name];
    return `${SPEC}/facets/${version}/${file}.json#/$defs/${type}`.replaceAll('*', of);
  };
  return Object.fromEntries(
    Object.entries(facets).flatMap(([name, facet]) =>
      facet ? [[name, { _producer: producer, _schemaURL: schemaOf(name as keyof Facets), ...facet }]] : [],
    ),
  );
}

/**
 * By attribute. Marquez and DataHub ignore `_deleted` and read the facet's members, so a deleted facet has them all,
 * empty. The members of `jobType` have no empty value, so it is never deleted.
 */
const DELETED: Record<string, Facets> = {
  description: { documentation: { _deleted: true, description: '' } },
  owners: { ownership: { _deleted: true, owners: [] } },
  tags: { tags: { _deleted: true, tags: [] } },
  columns: { schema: { _deleted: true, fields: [] } },
  datasetType: { datasetType: { _deleted: true, datasetType: '' } },
  location: { symlinks: { _deleted: true, identifiers: [] } },
  sql: { sql: { _deleted: true, query: '' } },
  sourceCode: { sourceCode: { _deleted: true, language: '', sourceCode: '' } },
};

/** The standard cannot remove a job, only all that is said of it. */
export const REMOVED_JOB: Facets = {
  ...deleted(['description', 'owners', 'tags', 'sql', 'sourceCode']),
  lineage: { _deleted: true, entries: [] },
  tributary: { isRemoved: true },
};

/** For a dataset that no longer states lineage of its own. */
export const WITHDRAWN_LINEAGE: Facets = {
  columnLineage: { _deleted: true, fields: {} },
  lineage: { _deleted: true, inputs: [] },
};

/** A facet holds until it is replaced, and so would the DROP of a dataset that has come back. */
export const RETURNED_DATASET: Facets = {
  lifecycleStateChange: { _deleted: true, lifecycleStateChange: 'CREATE' },
};

/** The facets, with a deletion for each that may have been sent before. What others have said is left alone. */
export function withDeletions(facets: Facets, { everStated, location }: ExportedEntity): Facets {
  const present = Object.entries(facets).filter(([, facet]) => facet);
  // A location that is not sent as a symlink has not been withdrawn.
  const stated = everStated.filter((attribute) => attribute !== 'location' || !location);
  return { ...deleted(stated), ...Object.fromEntries(present) };
}

function deleted(attributes: readonly string[]): Facets {
  return attributes.reduce<Facets>((facets, attribute) => ({ ...facets, ...DELETED[attribute] }), {});
}

export function datasetFacets(ref: Ref, entity: ExportedEntity, style: EventStyle): Facets {
  const { columns, datasetType, location } = entity;
  // Marquez lists each symlink as one more dataset, and keeps it with the old table after a rename.
  const path = location && style !== 'MIXED' ? datasetName(location, location)?.ref : undefined;
  return {
    ...commonFacets(entity),
    schema: columns.length > 0 ? { fields: columns.map(schemaField) } : undefined,
    datasetType: datasetType ? { datasetType: datasetType.type, subType: datasetType.subType } : undefined,
    symlinks: path && { identifiers: [{ ...nameOf(path), type: 'LOCATION' }] },
    ...ownFacet(ref, entity),
  };
}

/**
 * A nested column keeps its dotted name, because Marquez and DataHub read only the top level of a schema. DataHub fails
 * on a field with no type, and Marquez stores such a field again with each event. An empty type suits both, and
 * Tributary reads it as no type.
 */
function schemaField({ name, type = '', description }: CurrentColumn, index: number): JsonObject {
  return { name, type, description, ordinal_position: index + 1 };
}

/** What the standard has no place for. Another Tributary reads the names. */
function ownFacet(ref: Ref, entity: ExportedEntity): Facets {
  const { spelling = ref.name, location, aliases, everStated, activity } = entity;
  const lastWrite = activity.lastWrite && {
    ...activity.lastWrite,
    at: formatEventTime(activity.lastWrite.at),
  };
  const isNeeded = spelling !== ref.name || everStated.includes('aliases') || Boolean(location ?? lastWrite);
  return {
    tributary: isNeeded ? { spelling, location: location ?? undefined, aliases, lastWrite } : undefined,
  };
}

/** A JobEvent has no run, so the last run goes in Tributary's own facet. */
export function jobEventFacets(entity: ExportedEntity): Facets {
  const { jobType, activity } = entity;
  const lastRun = activity.lastRun && withTextTimes(activity.lastRun);
  // Marquez refuses a `jobType` that lacks any of its three members.
  if (jobType?.processingType && jobType.integration && jobType.jobType)
    return { ...jobFacets(entity, { lastRun }), jobType };
  return jobFacets(entity, { lastRun, jobType: jobType ?? undefined });
}

/** A consumer takes a run of a Spark or an Airflow job for that tool's own, so the type goes in Tributary's own facet. */
export function runEventJobFacets(entity: ExportedEntity): Facets {
  return jobFacets(entity, { jobType: entity.jobType ?? undefined });
}

/** The standard's facets for a parent and for dependencies name other runs, which the catalog does not keep. */
function jobFacets(entity: ExportedEntity, more: JsonObject): Facets {
  const { sql, sourceCode, parent, dependencies } = entity;
  const own = { parent: parent ?? undefined, dependencies, ...more };
  return {
    ...commonFacets(entity),
    sql: sql ? { query: sql.text, dialect: /^SQL \((.*)\)$/s.exec(sql.language)?.[1] } : undefined,
    sourceCode: sourceCode ? { language: sourceCode.language, sourceCode: sourceCode.text } : undefined,
    tributary: Object.values(own).some(Boolean) ? own : undefined,
  };
}

function withTextTimes({ state, at, startedAt, error }: LastRun): JsonObject {
  const started = startedAt === undefined ? undefined : formatEventTime(startedAt);
  return { state, at: formatEventTime(at), startedAt: started, error };
}

export function nameOf({ namespace, name }: Ref): Pick<Ref, 'namespace' | 'name'> {
  return { namespace, name };
}

function commonFacets(entity: ExportedEntity): Facets {
  const { description, columns } = entity;
  const owners = entity.owners.map((owner) => {
    const [, name = owner, type] = /^(.*\S) \((.+)\)$/s.exec(owner) ?? [];
    return { name, type };
  });
  const tags = [...tagsOf(entity), ...columns.flatMap((column) => tagsOf(column, column.name))];
  return {
    documentation: description ? { description } : undefined,
    ownership: owners.length > 0 ? { owners } : undefined,
    tags: tags.length > 0 ? { tags } : undefined,
  };
}

function tagsOf(
  { tags, properties, inheritedTags = [] }: Pick<CurrentColumn, 'tags' | 'properties' | 'inheritedTags'>,
  field?: string,
): JsonObject[] {
  return [
    ...tags.map((tag) => ({ ...tag, field })),
    ...properties.map(({ name, value }) => ({ key: `dataform.${name}`, value, source: 'DATAFORM', field })),
    ...inheritedTags.map((one) => ({
      key: INHERITED_TAG_PREFIX + one.tag,
      value: originsText(one),
      source: 'TRIBUTARY',
      field,
    })),
  ];
}

/** The facets for results of one dataset at one time. */
export function qualityFacets(results: readonly ExportedResult[]): Facets {
  const assertions = results
    .filter(({ check }) => !check.isMetric)
    .map(({ check, metric }) => {
      const { column, description, severity } = check;
      // A metric of 1 is also that of a failure whose rows were not counted.
      const rows = metric > 1 ? { expected: '0', actual: String(metric) } : {};
      return { ...kindOf(check), column, description, severity, success: metric === 0, ...rows };
    });
  const measures = new Map<string | undefined, Record<string, number>>();
  for (const { check, metric } of results.filter(({ check }) => check.isMetric))
    getOrAdd(measures, check.column, (): Record<string, number> => ({}))[
      kindOf(check).assertion.replace(/^metric /, '')
    ] = metric;
  const ofColumns = [...measures].filter(
    (entry): entry is [string, Record<string, number>] => entry[0] !== undefined,
  );
  return {
    dataQualityAssertions: assertions.length > 0 ? { assertions } : undefined,
    dataQualityMetrics:
      measures.size > 0
        ? { ...measures.get(undefined), columnMetrics: Object.fromEntries(ofColumns) }
        : undefined,
  };
}

/** Takes apart a check's name, which is `kind on column` or `name (kind on column)`. */
function kindOf({ name, column }: Check): { assertion: string; name?: string } {
  const ending = column ? ` on ${column.toLowerCase()}` : '';
  const opening = name.endsWith(`${ending})`) ? name.lastIndexOf(' (', name.length - ending.length - 4) : -1;
  if (opening > 0)
    return { name: name.slice(0, opening), assertion: name.slice(opening + 2, -ending.length - 1) };
  return { assertion: name.endsWith(ending) ? name.slice(0, name.length - ending.length) : name };
}
