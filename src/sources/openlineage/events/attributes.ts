import { z } from 'zod';
import { distinct, distinctBy } from '../../../model/collections.js';
import { INHERITED_TAG_PREFIX } from '../../../model/inherited.js';
import type { Attributes, Column } from '../../../model/statement.js';
import { cleanSourceCode, cleanSql, cleanTag } from '../../../sql/masking/texts.js';
import { columnName, optionalColumnName } from './columns.js';
import { entries, type Facets, optionalText, rawText, requiredText } from './facets.js';

const Documentation = z.object({ description: rawText }).transform(({ description }) => description);
const Ownership = z.object({ owners: entries });
const Owner = z.object({ name: requiredText, type: optionalText });
const Tags = z.object({ tags: entries });
const Tag = z.object({
  key: requiredText,
  value: z.union([z.string(), z.number(), z.boolean()]).nullish(),
  field: optionalColumnName,
  source: z.string().catch(''),
});
const Schema = z.object({ fields: entries });
const Field = z.object({
  name: columnName,
  type: optionalText,
  description: rawText,
  ordinal_position: z.number().nullish().catch(undefined),
  fields: entries,
});
const DatasetType = z
  .object({ datasetType: requiredText, subType: optionalText })
  .transform(({ datasetType, subType }) => ({ type: datasetType.toUpperCase(), subType }));
const JobType = z
  .object({ integration: optionalText, jobType: optionalText, processingType: optionalText })
  .transform(
    (parts) =>
      Object.fromEntries(Object.entries(parts).filter(([, value]) => value)) as Record<string, string>,
  );
const Sql = z
  .object({ query: rawText, dialect: optionalText })
  .transform(({ query, dialect }) =>
    query ? { language: dialect ? `SQL (${dialect})` : 'SQL', text: query } : undefined,
  );
/** Airflow sent `source` before the facet had a schema. */
const SourceCode = z
  .object({ language: optionalText, sourceCode: rawText, source: rawText })
  .transform(({ language = 'unknown', source, sourceCode = source }) =>
    sourceCode ? { language, text: sourceCode } : undefined,
  );
const Parent = z
  .object({ job: z.object({ namespace: requiredText, name: requiredText }) })
  .transform(({ job }) => job);

/** What a Tributary adds to a job that it exports. */
const Exported = z.object({
  parent: z.object({ namespace: requiredText, name: requiredText }).optional(),
  jobType: JobType.optional(),
});

export function datasetAttributes(facets: Facets): Attributes {
  return {
    ...commonAttributes(facets),
    ...readColumns(facets),
    datasetType: facets.read('datasetType', DatasetType),
  };
}

export function jobAttributes(facets: Facets, runFacets: Facets, storesSourceCode: boolean): Attributes {
  const exported = facets.read('tributary', Exported);
  const sql = facets.read('sql', Sql);
  const code = storesSourceCode ? facets.read('sourceCode', SourceCode) : undefined;
  return {
    ...commonAttributes(facets),
    jobType: exported?.jobType ?? facets.read('jobType', JobType),
    // Early Airflow used the second key.
    parent: runFacets.read('parent', Parent) ?? runFacets.read('parentRun', Parent) ?? exported?.parent,
    sql: sql && { ...sql, text: cleanSql(sql.text, facets.onShortened('sql')) },
    sourceCode: code && {
      ...code,
      text: cleanSourceCode(code.text, code.language, facets.onShortened('sourceCode')),
    },
  };
}

function commonAttributes(facets: Facets): Attributes {
  const ownership = facets.read('ownership', Ownership);
  const owners = facets.each('ownership.owners', ownership?.owners ?? [], Owner);
  const tagged = facets.read('tags', Tags);
  // What an export shows as inherited is worked out again from the flows, and must not become the column's own.
  const tags = facets
    .each('tags.tags', tagged?.tags ?? [], Tag)
    .filter(({ key }) => !key.startsWith(INHERITED_TAG_PREFIX))
    .map((tag) => ({ ...cleaned(tag, facets), column: tag.field }));
  const description = facets.read('documentation', Documentation);
  return {
    description: description && facets.freeText('documentation', description),
    owners: ownership && distinct(owners.map(({ name, type }) => (type ? `${name} (${type})` : name))),
    tags: tagged && distinctBy(tags, (tag) => JSON.stringify(tag)),
  };
}

/** dbt sends the `tags` and `meta` of a node as tags of its run. The client adds tags with other sources. */
export function modelTagsIn(runFacets: Facets): NonNullable<Attributes['modelTags']> {
  const tags = runFacets
    .each('tags.tags', runFacets.read('tags', Tags)?.tags ?? [], Tag)
    .filter(({ source }) => /^(?:dbt|$)/i.test(source))
    .map((tag) => cleaned(tag, runFacets));
  return distinctBy(tags, (tag) => JSON.stringify(tag));
}

function cleaned({ key, value }: z.infer<typeof Tag>, facets: Facets): { key: string; value: string } {
  return { key, value: cleanTag(key, String(value ?? ''), facets.onShortened('tags')) };
}

/** Flattens nested fields into dotted names. A schema with no fields says nothing. */
function readColumns(facets: Facets): Attributes {
  const schema = facets.read('schema', Schema);
  if (!schema) return { columns: schema };

  const columns = new Map<string, Column>();
  let columnsArePartial: true | undefined;
  const addAll = (sent: unknown[], prefix: string): void => {
    const fields = facets.each(`schema.${prefix}fields`, sent, Field);
    if (fields.length < sent.length) columnsArePartial = true;
    if (fields.every((field) => typeof field.ordinal_position === 'number')) {
      fields.sort((a, b) => Number(a.ordinal_position) - Number(b.ordinal_position));
    }
    for (const { name: ownName, type, description, fields: children } of fields) {
      const name = prefix + ownName;
      facets.tally.count('characters in the names of its columns and edges', name.length);
      if (columns.has(name)) facets.report('schema', `the column ${name} is listed twice`, 'DUPLICATE_FIELD');
      else columns.set(name, { name, type, description: facets.freeText(`schema.${name}`, description) });
      addAll(children, `${name}.`);
    }
  };
  addAll(schema.fields, '');
  return columns.size > 0 ? { columns: [...columns.values()], columnsArePartial } : {};
}
