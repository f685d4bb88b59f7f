/** An example sink: a folder with one JSON file for each table and job. See docs/extending.md. */
import { z } from 'zod';
import { batchSink } from '../../engine/export/batch-sink.js';
import { DestinationKeys } from '../../engine/export/destination.js';

export const folderSink = batchSink({
  type: 'FOLDER',
  settings: DestinationKeys.extend({
    type: z.literal('FOLDER').describe('The kind of destination.'),
    path: z.string().min(1).describe('An existing folder, relative to this file.'),
    maxFileBytes: z.int().min(1).default(10_000_000).describe('A larger table or job is rejected.'),
  }),
  async open({ path, maxFileBytes }, site) {
    const { FolderDestination } = await import('./destination.js');
    return new FolderDestination(site.locate(path), maxFileBytes);
  },
});
