/** Reads one file of `--schemas`, in any of the forms in which BigQuery's tools give columns. */
import { parse as parseCsv } from 'csv-parse/sync';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import { isObject, type JsonObject } from '../../../model/json.js';
import { splitEvents } from '../../../model/split-json.js';
import { BigQueryField, type TableLookup } from '../analysis/reading.js';
import { Table } from '../client/bigquery.js';
import { ColumnRow, tablesOfRows } from './information-schema.js';

const Fields = z.array(BigQueryField).min(1, { error: 'has no field' }).refine((fields) => fields.every(({ name }) => name), { error: 'has a field with no name' });
const TableReference = z.object({ projectId: z.string(), datasetId: z.string(), tableId: z.string() });
/** The line of a CSV file that names its columns. */
const HEADER = /^(?:.*[,;\t])? *"?column[_ ]name"? *(?:[,;\t].*)?$/im;
/** `bq` prints this while a query runs, and it ends up in a redirected file. */
const PROGRESS = /^(?:\s*Waiting on \S+ \.\.\. \(\d+s\) Current status: \w+)+/;

/**
 * The tables of a file, by their names as far as it gives them. The name is empty if it gives none, as in the
 * output of `bq show --schema`. Throws an error that says what is wrong with the file.
 */
export function readSchemaFile(content: string, isYaml = false): Map<string, TableLookup> {
  const text = content.replace(PROGRESS, '').trim();
  if (!text) throw new Error('it is empty');
  const entries = isYaml ? [parseYaml(text) as unknown] : /^[[{]/.test(text) ? jsonValues(text) : csvRows(text);
  const objects = entries.flat().filter(isObject);
  const [first] = objects;
  if (!first || objects.length < entries.flat().length) throw new Error('it holds no list of columns');

  if ('column_name' in withPlainKeys(first))
    return tablesOfRows(objects.map((row, index) => parsed(ColumnRow, withPlainKeys(row), `row ${index + 1}`)));
  if (['name', 'type'].some((key) => typeof first[key] === 'string') && !first.schema && !first.tableReference)
    return new Map([['', withFields(objects, 'the schema')]]);
  return new Map(objects.flatMap(tablesOfObject));
}

/** Takes what `bq show --format=json` prints, or its `schema`, or a map from table names to fields. */
function tablesOfObject(object: JsonObject): [string, TableLookup][] {
  if (object.tableReference) {
    const { projectId, datasetId, tableId } = parsed(TableReference, object.tableReference, 'tableReference');
    const metadata = parsed(Table, object, tableId);
    if (metadata.fields.length === 0) throw new Error(`${tableId} has no schema. Save it with bq show`);
    return [[`${projectId}.${datasetId}.${tableId}`, { outcome: 'found', metadata }]];
  }
  const { fields } = isObject(object.schema) ? object.schema : object;
  if (fields) return [['', withFields(fields, 'the schema')]];
  if (!Object.values(object).every(Array.isArray))
    throw new Error('it is neither the output of bq show nor an export of INFORMATION_SCHEMA.COLUMNS');
  return Object.entries(object).map(([table, list]) => [table, withFields(list, table)]);
}

function withFields(list: unknown, what: string): TableLookup {
  return { outcome: 'found', metadata: { fields: parsed(Fields, list, what) } };
}

/** One JSON value, or one object after another, as BigQuery exports rows. */
function jsonValues(text: string): unknown[] {
  if (text.startsWith('[')) return [parseJson(text, 'it')];
  return Array.from(splitEvents(Buffer.from(text)), ({ bytes, line }) =>
    parseJson(bytes.toString(), `the value in line ${line}`),
  );
}

/** Client libraries write null for what `bq` leaves out, such as a description. */
function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text, (_, value: unknown) => value ?? undefined);
  } catch (cause) {
    throw new Error(`${what} is not valid JSON`, { cause });
  }
}

/** Lines above the header, such as a title, are skipped. A header that is repeated, as in joined files, is too. */
function csvRows(text: string): JsonObject[] {
  const header = HEADER.exec(text);
  if (!header)
    throw new Error(
      'it is neither JSON, nor CSV with the column column_name. Give bq the flag --format=json or --format=csv',
    );
  const rows = parseCsv<JsonObject>(text.slice(header.index), {
    columns: true,
    delimiter: /[,;\t]/.exec(header[0])?.[0],
    record_delimiter: ['\r\n', '\n', '\r'],
    trim: true,
    skip_empty_lines: true,
    skip_records_with_empty_values: true,
  });
  return rows.filter((row) => !Object.entries(row).every(([key, value]) => key === value));
}

function withPlainKeys(row: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(row).map(([key, value]) => [key.trim().toLowerCase().replaceAll(' ', '_'), value]));
}

function parsed<T>(shape: z.ZodType<T>, value: unknown, what: string): T {
  const { data, error } = shape.safeParse(value);
  if (!error) return data;
  const [{ path = [], message = '' } = {}] = error.issues;
  throw new Error(`${[what, ...path].join(', ')}: ${message}`);
}
