import { Refusal, type UploadResult } from '../../blindata/blindata.js';

/** Uploads rows. If Blindata refuses the file as invalid, its halves are tried, so that one bad row blocks no other. */
export async function uploadAroundRefusals<Row>(
  rows: readonly Row[],
  upload: (rows: readonly Row[]) => Promise<UploadResult>,
): Promise<{ rows: readonly Row[]; message: string }[]> {
  try {
    const { complete, message } = await upload(rows);
    return complete ? [] : [{ rows, message }];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (rows.length === 1 || error.status === 403) return [{ rows, message: error.message }];
    const middle = Math.ceil(rows.length / 2);
    const first = await uploadAroundRefusals(rows.slice(0, middle), upload);
    return [...first, ...(await uploadAroundRefusals(rows.slice(middle), upload))];
  }
}
