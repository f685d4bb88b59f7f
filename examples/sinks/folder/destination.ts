import { randomUUID } from 'node:crypto';
import { access, constants, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Destination, ExportBatch, Rejection } from '../../engine/export/destination.js';
import { refLabel } from '../../model/ref.js';
import { messageOf } from '../../runtime/errors.js';
import { failed, type Finding, ok } from '../../runtime/finding.js';

export class FolderDestination implements Destination {
  readonly batching = { seconds: 0.5, rows: 10_000 };

  constructor(
    private readonly folder: string,
    private readonly maxFileBytes: number,
  ) {}

  /** An error of the file system is thrown, so the engine treats it as an outage and gives the batch again. */
  async write({ subjects }: ExportBatch): Promise<Rejection[]> {
    // In a folder that is not mounted, a removal would seem to succeed.
    await this.requireFolder();
    const rejections: Rejection[] = [];
    for (const { id, ref, entity, edges } of subjects) {
      // Producers choose the names, so only the id is safe in a path.
      const file = join(this.folder, `${id}.json`);
      if (!entity) {
        await rm(file, { force: true });
        continue;
      }
      const { description, owners, tags, columns, sql } = entity;
      const json = JSON.stringify({ ...ref, description, owners, tags, columns, sql, edges }, null, 2);
      const bytes = Buffer.byteLength(json);
      if (bytes <= this.maxFileBytes) await replaceFile(file, json);
      else
        rejections.push({ id, subject: refLabel(ref), message: `Its ${bytes} bytes are over maxFileBytes` });
    }
    return rejections;
  }

  async check(): Promise<Finding[]> {
    try {
      await this.requireFolder();
      return [ok('folder', `${this.folder} can be written to`)];
    } catch (error) {
      return [
        failed('folder', messageOf(error), 'Create the folder, and let the user of Tributary write there'),
      ];
    }
  }

  private requireFolder(): Promise<void> {
    // The closing slash makes the call fail for a file.
    return access(`${this.folder}/`, constants.W_OK);
  }
}

/** A reader sees the old file or the new one, and never half of either. */
async function replaceFile(file: string, content: string): Promise<void> {
  const temporary = `${file}.${randomUUID()}.tmp`;
  try {
    await writeFile(temporary, content, { flush: true });
    await rename(temporary, file);
  } finally {
    await rm(temporary, { force: true });
  }
}
