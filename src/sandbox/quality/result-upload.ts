import { z } from 'zod';
import type { Behaviour } from '../controls/quirks.js';
import { HttpError, validate } from '../http/errors.js';
import type { Upload } from '../resources/upload.js';
import { checkTable } from './checks.js';
import { resultTable, type Result } from './results.js';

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
    const [metric, totalElements] = [
      stored(values.metric, behaviour),
      stored(values.totalElements, behaviour),
    ];
    return { ...values, metric, totalElements, qualityCheck };
  },
};

function stored(count: number, { int32Metrics }: Behaviour): number {
  const wrapped = count | 0;
  if (!int32Metrics || wrapped === count) return count;
  if (int32Metrics === 'wrap') return wrapped;
  throw new HttpError(int32Metrics === 'fail' ? 500 : 400, `For input string: "${count}"`);
}
