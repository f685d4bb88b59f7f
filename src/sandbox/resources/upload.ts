/** Writes of many rows at once, of which some may be discarded. */
import { CsvError, parse } from 'csv-parse/sync';
import { z } from 'zod';
import { filePart, HttpError } from '../http/messages.js';
import { UPLOAD_PREFIX } from '../http/paths.js';
import { described, type Routes } from '../http/router.js';
import type { Table, TableDefinition } from '../store/table.js';
import { type ApiContext, requireShortTexts } from './resource.js';

export const bulkCounts = z.object({ rowCreated: z.int(), rowUpdated: z.int(), rowDiscarded: z.int() });

export const SUCCESS_MESSAGE = 'Import completed';

interface BulkOutcome {
  counts: z.infer<typeof bulkCounts>;
  savedUuids: string[];
  /** Rows count from 1. */
  errors: { row: number; message: string }[];
}

/** Overwrites by natural key. `read` throws an HttpError to discard a row, and the others still go in. A 500 ends the upload halfway. */
export function upsertRows<Input, Data>(
  table: Table<Data>,
  inputs: Input[],
  read: (input: Input) => Data,
): BulkOutcome {
  const outcome: BulkOutcome = {
    counts: { rowCreated: 0, rowUpdated: 0, rowDiscarded: 0 },
    savedUuids: [],
    errors: [],
  };
  for (const [position, input] of inputs.entries()) {
    try {
      const data = read(input);
      const existing = table.withKeyOf(data);
      outcome.savedUuids.push(table.saveUnchecked(data, existing).uuid);
      outcome.counts[existing ? 'rowUpdated' : 'rowCreated']++;
    } catch (error) {
      if (!(error instanceof HttpError) || error.status === 500) throw error;
      outcome.errors.push({ row: position + 1, message: error.message });
      outcome.counts.rowDiscarded++;
    }
  }
  return outcome;
}

export function applyDiscardFault(rowTexts: string[], discardRows: string | undefined): void {
  if (discardRows !== undefined && rowTexts.some((text) => text.includes(discardRows))) {
    throw new HttpError(400, 'Discarded by an injected fault');
  }
}

const MAX_ROWS = 500;
const PART = 'file';

const uploadReply = bulkCounts.extend({ errors: z.array(z.object({ row: z.int(), message: z.string() })) });

/** A CSV import that overwrites whichever row has the same natural key. */
export interface Upload<Data> {
  name: string;
  table: TableDefinition<Data>;
  /** A file must have exactly these, in any order. */
  columns: string[];
  /** Throws an HttpError to discard the row. */
  read(cell: (column: string) => string, context: ApiContext): Data;
}

export function uploadRoutes<Data>(upload: Upload<Data>): Routes<ApiContext> {
  return {
    [UPLOAD_PREFIX + upload.name]: {
      POST: described({ filePart: PART, status: 200, reply: uploadReply }, async (request, context) => {
        const [header = [], ...rows] = parseCsv(await filePart(request, PART));
        checkHeader(header, upload.columns);
        if (rows.length > MAX_ROWS) {
          throw new HttpError(400, `The file has ${rows.length} rows; the limit is ${MAX_ROWS}`);
        }
        return { status: 200, body: importRows(upload, header, rows, context) };
      }),
    },
  };
}

function parseCsv(file: Buffer): string[][] {
  try {
    // A row of the wrong length is discarded later; it must not sink the whole file.
    return parse(file, { bom: true, skip_empty_lines: true, relax_column_count: true });
  } catch (error) {
    throw error instanceof CsvError
      ? new HttpError(400, `The file is not valid CSV: ${error.message}`)
      : error;
  }
}

function checkHeader(header: string[], columns: string[]): void {
  const problems = [
    ...header.filter((column) => !columns.includes(column)).map((column) => `Unknown column '${column}'`),
    ...columns.filter((column) => !header.includes(column)).map((column) => `Missing column '${column}'`),
  ];
  if (new Set(header).size < header.length) problems.push('A column is repeated');
  if (problems.length > 0) throw new HttpError(400, problems.join('; '));
}

function importRows<Data>(
  upload: Upload<Data>,
  header: string[],
  rows: string[][],
  context: ApiContext,
): object {
  const { catalog, behaviour, discardRows } = context;
  const { counts, errors } = upsertRows(catalog.table(upload.table), rows, (cells) => {
    applyDiscardFault(cells, discardRows);
    if (cells.length !== header.length) {
      throw new HttpError(400, `The row has ${cells.length} cells instead of ${header.length}`);
    }
    header.forEach((column, index) => requireShortTexts(cells[index], behaviour, column));
    return upload.read((column) => cells[header.indexOf(column)] ?? '', context);
  });
  return { ...counts, errors, ...(behaviour.uploadMessage && { message: SUCCESS_MESSAGE }) };
}
