import { z } from 'zod';
import { text } from '../../runtime/settings/values.js';

/** Tokens are sent to these addresses, so the connection must be encrypted or local. */
function isSafeBaseUrl(address: string): boolean {
  if (!URL.canParse(address) || /[?#]/.test(address)) return false;
  const { protocol, hostname, username, password } = new URL(address);
  const isLoopback = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname);
  return (protocol === 'https:' || (protocol === 'http:' && isLoopback)) && !username && !password;
}

const baseUrl = text.refine(
  isSafeBaseUrl,
  'must be an https URL, or an http one on loopback, with no user, password or query',
);

/** Treats an empty value, as from an unset variable, as absent. */
export const unlessBlank = <Shape extends z.ZodType>(shape: Shape): z.ZodType<z.output<Shape> | undefined> =>
  z.preprocess(
    (value) => (value === null || (typeof value === 'string' && !value.trim()) ? undefined : value),
    shape.optional(),
  );

export const projectId = z
  .string()
  .trim()
  .regex(/^(?:[a-z\d][a-z\d.-]*:)?[a-z][a-z\d-]{5,29}$/, {
    error: 'must be a project id: 6 to 30 lowercase letters, digits and hyphens, starting with a letter',
  });

export const GoogleConnection = z
  .object({
    name: text.describe('What `connectionName` refers to.'),
    type: z.literal('GOOGLE_CLOUD').describe('The kind of connection.'),
    useApplicationDefaultCredentials: z
      .boolean()
      .default(false)
      .describe('Whether to sign in as the identity that the process runs as, instead of with a key.'),
    keyFile: unlessBlank(text).describe(
      "The path of a service account's key file, relative to this file, or the JSON that it holds.",
    ),
    impersonateServiceAccount: unlessBlank(
      text.regex(/^[\w.+-]+@[\w.-]+$/, 'must be the email address of a service account'),
    ).describe('The service account to act as, once signed in.'),
    dataformEndpoint: unlessBlank(
      z.preprocess(
        (host) => (typeof host === 'string' && !host.includes('://') ? `https://${host.trim()}` : host),
        baseUrl,
      ),
    ).describe('A regional endpoint, such as `https://dataform.europe-west3.rep.googleapis.com`.'),
    apiRoot: unlessBlank(baseUrl).describe(
      "One base URL in place of Google's token, IAM, Dataform, BigQuery and Cloud Storage hosts: the sandbox, or a proxy.",
    ),
    timeoutSeconds: z.number().positive().max(3600).default(60).describe('For one call.'),
  })
  .refine(({ useApplicationDefaultCredentials, keyFile }) => useApplicationDefaultCredentials === !keyFile, {
    error: 'needs either keyFile, or useApplicationDefaultCredentials set to true',
  });
export type GoogleConnection = z.infer<typeof GoogleConnection>;
