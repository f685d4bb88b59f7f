/** The record of a name that an event had and the catalog lacks because of a rule. Unlike a gap, it is no warning. */
import { z } from 'zod';
import { Ref } from './ref.js';

export const OmissionRule = z
  .object({
    key: z
      .enum([
        'allowedJobNamespaces',
        'ignoredJobs',
        'ignoredNamespaces',
        'ignoredDatasets',
        'nameRewrites',
        'builtInRewrites',
        'builtIn',
      ])
      .describe('The key in the configuration. `builtIn`: a rule that has no setting.'),
    value: z
      .string()
      .describe('The pattern that matched, the namespace that is not allowed, or which built-in rule.'),
  })
  .meta({ id: 'OmissionRule' });
export type OmissionRule = z.infer<typeof OmissionRule>;

export const Omission = z
  .object({
    ref: Ref.optional().describe('Absent if the rules left out more names than are recorded.'),
    job: Ref.optional().describe('The job of the first event that named it.'),
    catalogedAs: z.string().optional().describe('The name that a rewrite gave it instead.'),
    rules: z.array(OmissionRule).describe('Every rule that stands in its way.'),
  })
  .meta({ id: 'Omission' });
export type Omission = z.infer<typeof Omission>;

const OMISSIONS_PER_RUN = 5000;
/** Of the entries that only say that a rule left out more. */
const OVERFLOWS_PER_RUN = 20;

/** Past the bound, a rule gets one entry with no name, so that readers know the list to be incomplete. */
export function addOmissions(run: { omissions?: Omission[] }, more: readonly Omission[] = []): void {
  for (const omission of more) {
    const omissions = (run.omissions ??= []);
    if (omissions.length < OMISSIONS_PER_RUN) {
      omissions.push(omission);
      continue;
    }
    const overflows = omissions.slice(OMISSIONS_PER_RUN);
    const rules = omission.rules.slice(0, 1);
    const isNoted = overflows.some((known) => JSON.stringify(known.rules) === JSON.stringify(rules));
    if (!isNoted && overflows.length < OVERFLOWS_PER_RUN) omissions.push({ rules });
  }
}
