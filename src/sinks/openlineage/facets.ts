/** The facets that describe a dataset or a job, in the versions of the specification that we emit. */
import type { ExportedEntity, ExportedResult } from '../../engine/export/destination.js';
import { getOrAdd } from '../../model/collections.js';
import type { CurrentColumn } from '../../model/current.js';
import type { JsonObject } from '../../model/json.js';
import { datasetName } from '../../model/names/dataset-name.js';
import type { Ref } from '../../model/ref.js';
import type { Check } from '../../model/statement.js';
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
  jobType: ['2-0-4', 'JobTypeJobFacet'],
  lifecycleStateChange: ['1-0-1', 'LifecycleStateChangeDatasetFacet'],
  lineage: ['1-0-0', 'Lineage*Facet', 'LineageFacet'],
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
  of: 'Dataset' | 'InputDataset' | 'Job' | 'Run',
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

/** By attribute. A facet that is deleted must still have its required members, and those of `jobType` have no empty value. */
const DELETED: Record<string, Facets> = {
  description: { documentation: { _deleted: true, description: '' } },
  owners: { ownership: { _deleted: true } },
  tags: { tags: { _deleted: true } },
  columns: { schema: { _deleted: true } },
  datasetType: { datasetType: { _deleted: true, datasetType: '' } },
  location: { symlinks: { _deleted: true } },
  sql: { sql: { _deleted: true, query: '' } },
  sourceCode: { sourceCode: { _deleted: true, language: '', sourceCode: '' } },
};

/** The standard cannot remove a job, only all that is said of it. */
export const REMOVED_JOB: Facets = {
  ...deleted(['description', 'owners', 'tags', 'sql', 'sourceCode']),
  lineage: { _deleted: true, entries: [] },
  tributary: { isRemoved: true },
};

/** A facet holds until it is replaced, and so would the DROP of a dataset that has come back. */
export const RETURNED_DATASET: Facets = {
  lifecycleStateChange: { _deleted: true, lifecycleStateChange: 'CREATE' },
};

/** The facets, with a deletion for each that may have been sent before. What others have said is left alone. */
export function withDeletions(facets: Facets, { everStated }: ExportedEntity): Facets {
  const present = Object.entries(facets).filter(([, facet]) => facet);
  return { ...deleted(everStated), ...Object.fromEntries(present) };
}

function deleted(attributes: readonly string[]): Facets {
  return attributes.reduce<Facets>((facets, attribute) => ({ ...facets, ...DELETED[attribute] }), {});
}

export function datasetFacets(ref: Ref, entity: ExportedEntity): Facets {
  const { columns, datasetType, location } = entity;
  const path = location ? datasetName(location, location)?.ref : undefined;
  return {
    ...commonFacets(entity),
    schema: columns.length > 0 ? { fields: nested(columns) } : undefined,
    datasetType: datasetType ? { datasetType: datasetType.type, subType: datasetType.subType } : undefined,
    symlinks: path && { identifiers: [{ ...nameOf(path), type: 'LOCATION' }] },
    ...ownFacet(ref, entity),
  };
}

/** What the standard has no place for, and another Tributary reads. */
export function ownFacet(
  ref: Ref,
  { spelling = ref.name, location, aliases, everStated }: ExportedEntity,
): Facets {
  const isNeeded = spelling !== ref.name || everStated.includes('aliases');
  return { tributary: isNeeded ? { spelling, location: location ?? undefined, aliases } : undefined };
}

/** A consumer takes a run of a Spark or an Airflow job for that tool's own, and expects its parent. So a RunEvent names no type. */
export function jobFacets(entity: ExportedEntity, style: EventStyle): Facets {
  const { jobType, sql, sourceCode, parent } = entity;
  const isTyped = style === 'STATIC' && jobType?.processingType && jobType.integration;
  const own = { parent: parent ?? undefined, jobType: isTyped ? undefined : (jobType ?? undefined) };
  return {
    ...commonFacets(entity),
    jobType: isTyped ? jobType : undefined,
    sql: sql ? { query: sql.text, dialect: /^SQL \((.*)\)$/s.exec(sql.language)?.[1] } : undefined,
    sourceCode: sourceCode ? { language: sourceCode.language, sourceCode: sourceCode.text } : undefined,
    // The standard's `parent` needs a run.
    tributary: (own.parent ?? own.jobType) && own,
  };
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
  { tags, properties }: Pick<CurrentColumn, 'tags' | 'properties'>,
  field?: string,
): JsonObject[] {
  return [
    ...tags.map((tag) => ({ ...tag, field })),
    ...properties.map(({ name, value }) => ({ key: `dataform.${name}`, value, source: 'DATAFORM', field })),
  ];
}

interface SchemaField extends Pick<CurrentColumn, 'name' | 'type' | 'description'> {
  ordinal_position: number;
  fields?: SchemaField[];
}

/** A dotted field goes under its parent if it directly follows it or a sibling, so the order stays. */
function nested(fields: readonly CurrentColumn[]): SchemaField[] {
  const top: SchemaField[] = [];
  let parents: { prefix: string; field: SchemaField }[] = [];
  for (const { name, type, description } of fields) {
    parents = parents.filter(
      ({ prefix }) => name.startsWith(prefix) && /^\S/.test(name.slice(prefix.length)),
    );
    const parent = parents.at(-1);
    const siblings = parent ? (parent.field.fields ??= []) : top;
    const field = {
      name: name.slice(parent?.prefix.length),
      type,
      description,
      ordinal_position: siblings.length + 1,
    };
    siblings.push(field);
    parents.push({ prefix: `${name}.`, field });
  }
  return top;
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
