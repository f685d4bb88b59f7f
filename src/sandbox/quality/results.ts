/** Quality results, which are written only by CSV upload. */
import { z } from 'zod';
import type { Behaviour } from '../controls/quirks.js';
import { HttpError, validate } from '../http/messages.js';
import { reference, showAttributes } from '../resources/attributes.js';
import type { ReadableResource } from '../resources/resource.js';
import type { Upload } from '../resources/upload.js';
import type { Row, TableDefinition } from '../store/table.js';
import { type Check, checkTable } from './checks.js';

type Result = {
  qualityCheck: Row<Check>;
  metric: number;
  totalElements: number;
  /** Epoch milliseconds, also in answers: a client must not count on getting back the form it sent. */
  startedAt: number;
};

const resultTable: TableDefinition<Result> = {
  label: 'quality result',
  columns: {
    qualityCheckUuid: (result) => result.qualityCheck.uuid,
    startedAt: (result) => String(result.startedAt),
  },
  key: ['qualityCheckUuid', 'startedAt'],
};

export const results: ReadableResource<Result> = {
  path: '/api/v1/data-quality/results',
  table: resultTable,
  shape: z.object({ qualityCheck: reference, metric: z.int(), totalElements: z.int(), startedAt: z.int() }),
  filters: ['qualityCheckUuid'],
  sortable: ['startedAt'],

  show(row) {
    const check = row.data.qualityCheck;
    return { ...showAttributes(row), qualityCheck: { uuid: check.uuid, code: check.data.code } };
  },
};

const wholeNumber = z.string().regex(/^\d+$/, 'must be a whole number').transform(Number).pipe(z.int());

const resultRow = z.object({
  qualityCheckCode: z.string(),
  metric: wholeNumber,
  totalElements: wholeNumber,
  startedAt: z.iso.datetime({ precision: 3 }).transform((text) => Date.parse(text)),
});

const ATTRIBUTES = Object.keys(resultRow.shape);
const columnOf = (attribute: string): string => `qualityResult.${attribute}`;

export const resultUpload: Upload<Result> = {
  name: 'quality-results',
  table: resultTable,
  columns: ATTRIBUTES.map(columnOf),

  read(cell, { catalog, behaviour }) {
    const cells = Object.fromEntries(ATTRIBUTES.map((attribute) => [attribute, cell(columnOf(attribute))]));
    const { qualityCheckCode: code, ...values } = validate(resultRow, cells);
    const [qualityCheck] = catalog.table(checkTable).where({ code });
    if (!qualityCheck) throw new HttpError(400, `There is no ${checkTable.label} '${code}'`);
    const metric = stored(values.metric, behaviour);
    const totalElements = stored(values.totalElements, behaviour);
    return { ...values, metric, totalElements, qualityCheck };
  },
};

function stored(count: number, { int32Metrics }: Behaviour): number {
  const wrapped = count | 0;
  if (!int32Metrics || wrapped === count) return count;
  if (int32Metrics === 'wrap') return wrapped;
  throw new HttpError(int32Metrics === 'fail' ? 500 : 400, `For input string: "${count}"`);
}
