import { z } from 'zod';
import { groupBy } from '../../../model/collections.js';
import { UsageError } from '../../../runtime/errors.js';
import { readUtf8 } from '../../../runtime/files.js';
import { analyzeSql } from '../../../sql/analyze.js';
import type { ColumnEdge, Field, SqlInput, SqlLineage } from '../../../sql/common/types.js';
import { keyOf, readDocument, validate } from '../../config/validate.js';
import { EXIT, type OutputOptions, print, table } from '../output.js';
import { paragraphs } from '../report-text.js';

type SqlOptions = OutputOptions & Omit<SqlInput, 'sql' | 'schemas'> & { schemas?: string };

/** What a bare query builds when no --target is given. */
const RESULT = '(query).(query).result';

const FieldShape: z.ZodType<Field> = z.object({
  name: z.string().min(1),
  type: z.string().optional(),
  mode: z.string().optional(),
  fields: z.lazy(() => z.array(FieldShape)).optional(),
});

export async function sql(file: string, options: SqlOptions): Promise<void> {
  if (file === '-' && options.schemas === '-')
    throw new UsageError('Only one of the SQL and --schemas can come from standard input');
  const name = file === '-' ? 'standard input' : file;
  const text = (await readUtf8(file)).toString();
  if (text.trim() === '') throw new UsageError(`There is no SQL in ${name}`);
  const { target = RESULT, defaultProject, defaultDataset } = options;
  const schemas = options.schemas === undefined ? {} : await readSchemas(options.schemas);

  const lineage = analyzeSql({ sql: text, schemas, target, defaultProject, defaultDataset });
  print(options, lineage, () => lineageLines(lineage, name));
  if (lineage.problems.some(({ code }) => code === 'SYNTAX_ERROR' || code === 'LIMIT_EXCEEDED'))
    process.exitCode = EXIT.error;
}

async function readSchemas(file: string): Promise<Record<string, Field[]>> {
  const { data, problems } = validate(z.record(z.string(), z.array(FieldShape)), await readDocument(file));
  const partial = Object.keys(data ?? {}).filter((key) => key.split('.').length < 3);
  const faults = [
    ...problems.map(({ path, rule }) => `${keyOf(path)} ${rule}`),
    ...partial.map((key) => `${key} is not a full name`),
  ];
  if (data && faults.length === 0) return data;
  throw new UsageError(`${file} must map each project.dataset.table to a list of fields: ${faults[0]}`);
}

function lineageLines({ edges, reads, writes, problems }: SqlLineage, file: string): string[] {
  const byTable = groupBy(edges, ({ to }) => to.table);
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length === 0 ? [] : [title, ...lines.map((line) => `  ${line}`)];
  const sections = [
    section('Reads', reads),
    ...writes.map((written) =>
      section(written === RESULT ? 'Result' : `Writes ${written}`, edgeLines(byTable.get(written) ?? [])),
    ),
    section(
      'Problems',
      problems.map(({ line, column, code, message }) => `${file}:${line}:${column} ${code} ${message}`),
    ),
  ].filter((lines) => lines.length > 0);
  return sections.length > 0 ? paragraphs(sections) : ['No table is read or written'];
}

/** A source that bears on every column, as a filter does, is shown once. */
function edgeLines(edges: readonly ColumnEdge[]): string[] {
  if (edges.length === 0) return ['no column lineage'];
  const source = ({ from }: ColumnEdge): string => `${from.table}.${from.column}`;
  const columns = groupBy(edges, ({ to }) => to.column);
  const everywhere = new Set<string>();
  for (const [name, own] of groupBy(edges, source))
    if (own.length === columns.size && own.filter(({ kind }) => kind === 'INDIRECT').length > 1)
      everywhere.add(name);

  const rows = [...columns].flatMap(([column, own]) =>
    own
      .filter((edge) => edge.kind === 'DIRECT' || !everywhere.has(source(edge)))
      .map((edge, index) => [
        index === 0 ? column : '',
        edge.kind === 'DIRECT' ? '←' : '← indirect',
        source(edge),
      ]),
  );
  const shared = [...everywhere].map((name, index) => [
    index === 0 ? '(every column)' : '',
    '← indirect',
    name,
  ]);
  return table([...rows, ...shared]);
}
