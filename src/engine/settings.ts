/** The part of the configuration file that the engine itself reads. */
import { z } from 'zod';
import { httpUrl, text } from '../runtime/settings/values.js';

export const OAuth2 = z.object({
  tokenUrl: httpUrl.describe('The token endpoint.'),
  clientId: text.describe('The client id.'),
  clientSecret: text.describe('The client secret.'),
  scope: text.optional().describe('The scope to ask for.'),
});
