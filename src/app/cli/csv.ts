import { stringify } from 'csv-stringify/sync';
import { chunks } from '../../model/collections.js';
import type { Row } from '../../model/graph/answer-rows.js';
import { ITEMS_PER_PIECE } from './output.js';

/** A spreadsheet would run a name that starts like a formula, so such a cell gets an apostrophe. */
export function printCsv(rows: Row[]): void {
  for (const some of chunks(rows, ITEMS_PER_PIECE))
    process.stdout.write(stringify(some, { escape_formulas: true, quoted_match: /[\r\n;\t]/ }));
}
