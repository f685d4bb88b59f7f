import { allFinished } from '../../../runtime/waiting.js';
import { Refusal, type UploadResult } from '../client/blindata.js';

export interface UploadFailure<Row> {
  /** Some or all of these are not stored. */
  rows: readonly Row[];
  code: 'ROWS_DISCARDED' | 'WRITE_FAILED';
  message: string;
}

/** Uploads rows. If Blindata will not take the file, its halves are tried, so that one bad row blocks no other. */
export async function uploadAroundRefusals<Row>(
  rows: readonly Row[],
  upload: (rows: readonly Row[]) => Promise<UploadResult>,
): Promise<UploadFailure<Row>[]> {
  try {
    const { complete, message } = await upload(rows);
    return complete ? [] : [{ rows, code: 'ROWS_DISCARDED', message }];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const code = error.code === 'WRITE_FAILED' ? error.code : 'ROWS_DISCARDED';
    if (rows.length === 1 || error.status === 403) return [{ rows, code, message: error.message }];
    const middle = Math.ceil(rows.length / 2);
    const halves = [rows.slice(0, middle), rows.slice(middle)];
    return (await allFinished(halves.map((half) => uploadAroundRefusals(half, upload)))).flat();
  }
}
