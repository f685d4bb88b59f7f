import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { STYLES } from '../support/export.js';
import { expectGraphRoundTrip, expectRoundTrip, read, SHARED } from './round-trip.js';

describe.each(STYLES)('%s events are valid, and give the same catalog as their input', (style) => {
  const cases = readdirSync(join(SHARED, 'cases'), { recursive: true }).filter((name) =>
    name.endsWith('.json'),
  );
  test.each(cases)('the case %s', (name) => {
    const { job, batches } = read(SHARED, 'cases', name);
    return batches[0].projectConfig
      ? expectGraphRoundTrip(batches, style)
      : expectRoundTrip(batches, job, style);
  });
});
