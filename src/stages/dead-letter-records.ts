import { z } from 'zod';
import { Gap } from '../model/gaps.js';

export const DeadLetter = z.object({
  ...Gap.shape,
  definition: z.string().optional(),
  destination: z
    .string()
    .optional()
    .describe('The destination that refused it. The value is then what was sent there.'),
  source: z.object({ topic: z.string(), partition: z.number(), offset: z.number(), timestamp: z.number() }),
});
export type DeadLetter = z.infer<typeof DeadLetter>;

export const RetriesRecord = z.object({
  offsets: z.array(z.number()).describe('The dead letters that were sent again.'),
});
