import { stringify } from 'csv-stringify/sync';
import type { Row } from '../../model/graph/answer-rows.js';

/** A spreadsheet would run a name that starts like a formula, so such a cell gets an apostrophe. */
export function printCsv(rows: Row[]): void {
  process.stdout.write(stringify(rows, { escape_formulas: true, quoted_match: /[\r\n;\t]/ }));
}
