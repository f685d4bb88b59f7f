import { z } from 'zod';
import { count, headerText, httpUrl, OAuth2, text } from '../../../runtime/settings/values.js';
import { WIRE, type Wire } from './wire.js';

export const BlindataConnection = z
  .object({
    name: text.describe('What `targetConnectionName` refers to.'),
    type: z
      .literal('BLINDATA')
      .optional()
      .describe('The kind of connection, which is this one if not given.'),
    url: httpUrl.describe('The base URL, without `/api/v1`.'),
    tenant: z.guid('must be a uuid').describe('The uuid of the tenant.'),
    user: headerText.optional().describe('The user of the API key.'),
    apiKey: headerText.optional().describe('The API key.'),
    oauth2: OAuth2.optional().describe('Client credentials, instead of an API key.'),
    timeoutSeconds: z.number().positive().default(30).describe('For one call.'),
    concurrency: count.default(8).describe('How many calls one process makes at once.'),
    pageSize: count.default(500).describe('Objects per page of a listing.'),
    uploadRows: count.default(500).describe('Rows per CSV upload.'),
    systemsRefreshSeconds: count
      .default(300)
      .describe('How long the list of Systems is cached, and so how soon a new mapping is noticed.'),
    wire: z
      .partialRecord(z.enum(Object.keys(WIRE) as [keyof Wire]), text)
      .default({})
      .describe('Overrides of routes and wire names.'),
  })
  .refine(({ user, apiKey, oauth2 }) => (oauth2 ? !user && !apiKey : user && apiKey), {
    error: 'needs either user and apiKey, or oauth2',
  });
export type BlindataConnection = z.infer<typeof BlindataConnection>;
