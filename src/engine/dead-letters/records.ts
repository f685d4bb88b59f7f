import { z } from 'zod';
import { Gap } from '../../model/gaps.js';

export const DeadLetter = z.object({
  ...Gap.shape,
  definition: z.string().optional(),
  destination: z
    .string()
    .optional()
    .describe('The destination that refused it. The value is then what was sent there.'),
  source: z.object({ topic: z.string(), partition: z.number(), offset: z.number(), timestamp: z.number() }),
  item: z
    .string()
    .optional()
    .describe('What was set aside: an object, or the record that first failed. Its letters count as one.'),
  since: z.number().optional().describe('When it was set aside, in milliseconds since 1970.'),
  hasCrashed: z
    .literal(true)
    .optional()
    .describe('The record killed the process, and is sent again only on request.'),
});
export type DeadLetter = z.infer<typeof DeadLetter>;

export const RetriesRecord = z.object({
  offsets: z.array(z.number()).describe('The dead letters that were sent again, or dismissed.'),
  isDismissed: z.literal(true).optional(),
  due: z
    .array(z.number())
    .optional()
    .describe('Dead letters that are tried again by themselves, and whose next try is asked for now.'),
});
export type RetriesRecord = z.infer<typeof RetriesRecord>;
