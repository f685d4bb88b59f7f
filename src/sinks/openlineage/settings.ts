import { z } from 'zod';
import { DestinationKeys } from '../../engine/export/destination.js';
import { count, headerText, httpUrl, kafkaName, text } from '../../runtime/settings/values.js';

export const EVENT_STYLES = ['STATIC', 'RUN', 'MIXED'] as const;
export type EventStyle = (typeof EVENT_STYLES)[number];

export const OpenLineageDestinationSettings = DestinationKeys.extend({
  type: z.literal('OPENLINEAGE').describe('The kind of destination.'),
  events: z
    .enum(EVENT_STYLES)
    .optional()
    .describe(
      '`STATIC`: JobEvents and DatasetEvents. `RUN`: RunEvents only. `MIXED`: RunEvents and DatasetEvents. By default, what the consumer at `url` needs, else `STATIC`.',
    ),
  repeatMinutes: z
    .number()
    .positive()
    .default(30)
    .describe('A job or table whose only change is a later run or write is sent at most this often.'),
  url: httpUrl.optional().describe('Where each event is posted. With no path, at `/api/v1/lineage`.'),
  topic: kafkaName(249).optional().describe('Instead of `url`: a topic of the same cluster.'),
  file: text
    .optional()
    .describe('Instead of `url`: a file, relative to this one, that gets an event per line.'),
  token: headerText.optional().describe('The bearer token for `url`.'),
  headers: z
    .record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), headerText, {
      error: ({ code }) => (code === 'invalid_key' ? 'is not the name of a header' : undefined),
    })
    .default({})
    .describe('More headers for `url`. Their values are kept secret.'),
  timeoutSeconds: z.number().positive().default(30).describe('For one call.'),
  concurrency: count.default(4).describe('How many calls one process makes at once.'),
  refusalStatuses: z
    .array(z.int().min(400).max(599))
    .default([400, 413, 422])
    .describe('The statuses that refuse one event for good. Any other failure is waited out.'),
})
  .refine(
    ({ url, topic, file }) => [url, topic, file].filter(Boolean).length === 1,
    'needs one of url, topic and file',
  )
  .refine(
    ({ url, token, headers }) => url ?? (!token && Object.keys(headers).length === 0),
    'can have token and headers only with url',
  );
export type OpenLineageDestinationSettings = z.infer<typeof OpenLineageDestinationSettings>;

export const DEFAULT_PATH = '/api/v1/lineage';

/** Each known consumer by the end of its route. DataHub's ends like Marquez's, so it comes first. */
const STYLES_BY_ROUTE: [route: string, style: EventStyle][] = [
  ['/openlineage/api/v1/lineage', 'RUN'], // DataHub
  ['/api/v1/openlineage/lineage', 'RUN'], // OpenMetadata
  [DEFAULT_PATH, 'MIXED'], // Marquez
];

export function styleOf({ events, url }: Pick<OpenLineageDestinationSettings, 'events' | 'url'>): EventStyle {
  if (events || !url) return events ?? 'STATIC';
  const path = new URL(url).pathname.replace(/\/$/, '') || DEFAULT_PATH;
  return STYLES_BY_ROUTE.find(([route]) => path.endsWith(route))?.[1] ?? 'STATIC';
}
