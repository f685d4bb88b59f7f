import { batchSink } from '../../engine/export/batch-sink.js';
import { producerOf } from '../../model/export-mark.js';
import { VERSION } from '../../runtime/version.js';
import { requireEventFile } from './file.js';
import { OpenLineageDestinationSettings } from './settings.js';

export const openLineageSink = batchSink({
  type: 'OPENLINEAGE',
  settings: OpenLineageDestinationSettings,

  *problems({ topic }, { kafka }) {
    if (topic?.startsWith(`${kafka.prefix}.`))
      yield { path: ['topic'], rule: `must not be ${topic}: the prefix is for Tributary's own topics` };
  },

  async open(settings, site, deployment) {
    const { OpenLineageDestination } = await import('./destination.js');
    const file = settings.file && site.locate(settings.file);
    return new OpenLineageDestination({ ...settings, file }, site, producerOf(VERSION, deployment));
  },

  async prepare({ file }, { locate }) {
    if (file) await requireEventFile(locate(file));
  },

  writes: ({ topic }) => (topic ? [topic] : []),

  credentialUrls: ({ url, token, headers }) => (url && (token ?? Object.values(headers)[0]) ? [url] : []),
});
