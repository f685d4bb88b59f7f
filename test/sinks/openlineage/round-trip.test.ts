import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anEvent, someRules } from '../../support/arbitrary-events.js';
import { preview } from '../../support/catalog.js';
import { datasetsAndLineage, exportBatches, STYLES } from '../../support/export.js';

const SETTINGS = { seed: Number(process.env.SEED ?? 9), numRuns: 60 * Number(process.env.RUNS ?? 1) };
const someEvents = fc.array(anEvent, { minLength: 1, maxLength: 8 });

test('the export of a whole catalog gives that catalog again', () =>
  fc.assert(
    fc.asyncProperty(someEvents, someRules, fc.constantFrom(...STYLES), async (events, rules, style) => {
      const { catalog, whole } = await exportBatches([events], rules, style);
      fc.pre(whole.length > 0);
      const again = await preview(whole, rules);
      expect(datasetsAndLineage(again.catalog)).toEqual(datasetsAndLineage(catalog));
    }),
    SETTINGS,
  ));

/** A reader keeps the spelling that it met first with a schema, and removes columns only by its own policy. */
function asFarAsChangesTell(catalog) {
  const { datasets, lineage } = datasetsAndLineage(catalog);
  const folded = (values) => values.map((value) => JSON.stringify(value).toLowerCase()).sort();
  return {
    datasets: folded(datasets.map((one) => ({ ...one, fields: undefined }))),
    lineage: folded(lineage),
  };
}

test('its changes, as they came, give its datasets and lineage again', () =>
  fc.assert(
    fc.asyncProperty(someEvents, someRules, fc.constantFrom(...STYLES), async (events, rules, style) => {
      const { catalog, changes } = await exportBatches(
        events.map((event) => [event]),
        rules,
        style,
      );
      fc.pre(changes.length > 0);
      const again = await preview(changes, rules);
      expect(asFarAsChangesTell(again.catalog)).toEqual(asFarAsChangesTell(catalog));
    }),
    SETTINGS,
  ));
