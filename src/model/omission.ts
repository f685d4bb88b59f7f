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

/**
 * As JSON. Other programs read the topic `reports`, and a report over the broker's limit of 1 MB would reach them in
 * chunks. This leaves room for the rest of the report.
 */
const BYTES_PER_RUN = 700_000;
/** Past that bound, this many rules can still say that they left out more. */
const OVERFLOWS_PER_RUN = 20;

/** The size of each run's list, so that it is not measured again for every event. */
const sizes = new WeakMap<Omission[], number>();

/** Past the bound, a rule gets one entry with no name, so that readers know the list to be incomplete. */
export function addOmissions(run: { omissions?: Omission[] }, more: readonly Omission[] = []): void {
  for (const omission of more) {
    const omissions = (run.omissions ??= []);
    const size = sizes.get(omissions) ?? omissions.reduce((sum, one) => sum + bytesOf(one), 0);
    const added = size < BYTES_PER_RUN ? omission : overflowOf(omission, omissions);
    if (added) omissions.push(added);
    sizes.set(omissions, size + (added ? bytesOf(added) : 0));
  }
}

/** The entry with no name for the omission's rule, unless the list has it already or has no room for it. */
function overflowOf(omission: Omission, omissions: readonly Omission[]): Omission | undefined {
  const rules = omission.rules.slice(0, 1);
  const overflows = omissions.slice(-OVERFLOWS_PER_RUN).filter(({ ref }) => !ref);
  const isNoted = overflows.some((known) => JSON.stringify(known.rules) === JSON.stringify(rules));
  return isNoted || overflows.length === OVERFLOWS_PER_RUN ? undefined : { rules };
}

function bytesOf(omission: Omission): number {
  return new TextEncoder().encode(JSON.stringify(omission)).length;
}
