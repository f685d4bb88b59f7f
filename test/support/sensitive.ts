/** Events with tags and column flows, and the inherited tags of a catalog in short. */
import { columnLineage, datasetEvent, DB, from, jobEvent, schema, table } from './events.js';

/** `tags` has a tag such as `pii` or `pii=false` for some of the columns. */
export function tagged(name, columns, tags, at = 0) {
  const entries = Object.entries(tags).map(([field, tag]) => {
    const [key, value = 'true'] = tag.split('=');
    return { key, value, field };
  });
  return datasetEvent(table(name, { ...schema(...columns), tags: { tags: entries } }), at);
}

/** A job with flows such as `customers.email > staged.mail`. It is named after the first of them. */
export function copying(...flows) {
  const ends = flows.map((flow) => flow.split(' > ').map((end) => end.split(/\.(.*)/)));
  const outputs = {};
  for (const [[source, read], [target, written]] of ends)
    ((outputs[target] ??= {})[written] ??= []).push(from(table(source), read, 'DIRECT IDENTITY'));
  return jobEvent({
    job: flows[0].replace(/\W+/g, '_'),
    inputs: [...new Set(ends.map(([[source]]) => source))].map((name) => table(name)),
    outputs: Object.entries(outputs).map(([name, fields]) => table(name, columnLineage(fields))),
  });
}

/** Such as `{ 'staged.mail': 'pii from customers.email' }`. */
export function inheritedIn({ entities }) {
  const entries = entities.flatMap(({ name, fields, gone }) =>
    (gone ? [] : fields).map(({ name: column, properties }) => [
      `${name}.${column}`,
      properties?.['openLineage.inheritedTag']?.replaceAll('shop.public.', '').replaceAll(` (${DB})`, ''),
    ]),
  );
  return Object.fromEntries(entries.filter(([, tags]) => tags));
}
