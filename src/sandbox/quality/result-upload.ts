import { z } from 'zod';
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

  read(cell, catalog) {
    const cells = Object.fromEntries(ATTRIBUTES.map((attribute) => [attribute, cell(columnOf(attribute))]));
    const { qualityCheckCode: code, ...values } = validate(resultRow, cells);
    const [qualityCheck] = catalog.table(checkTable).where({ code });
    if (!qualityCheck) throw new HttpError(400, `There is no ${checkTable.label} '${code}'`);
    return { ...values, qualityCheck };
  },
};
