import { z } from 'zod';
import { HttpError } from '../http/errors.js';
import type { Table } from '../store/table.js';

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
