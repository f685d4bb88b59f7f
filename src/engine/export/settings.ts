import { z } from 'zod';
import { kafkaName } from '../../runtime/settings/values.js';

/** The keys that every kind of destination has. */
export const DestinationKeys = z.object({
  name: kafkaName(100).describe(
    'Names the destination in reports and its consumer group. A new name is a new destination.',
  ),
  jobs: z
    .array(z.string())
    .min(1)
    .optional()
    .describe('The job definitions whose catalog it gets. By default, all that are live.'),
});
