/** The kinds of value that several parts of the configuration have. */
import { z } from 'zod';

export const text = z.string().trim().min(1);
export const count = z.int().min(1);
export const kafkaName = (maxLength: number): z.ZodString =>
  z
    .string()
    .max(maxLength)
    .regex(/^[\w.-]+$/, 'may hold only letters, digits, ".", "_" and "-"');
export const httpUrl = z
  .url({
    protocol: /^https?$/,
    error: (issue) => (issue.input === undefined ? undefined : 'must be an http or https URL'),
  })
  .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'must not hold a user or password');
/** A value that goes into a header. */
export const headerText = text.regex(/^[ -~]+$/, 'must be printable ASCII');
export const bearerToken = z
  .string()
  .regex(/^[!-~]{16,}$/, 'must be at least 16 printable ASCII characters with no space');

const address = text.regex(/^[^\s/@]+:\d+$/, 'must be host:port');

/** A list, or one text with commas, as a variable gives. */
export const Addresses = z.preprocess(
  (addresses) => (typeof addresses === 'string' ? addresses.split(',') : addresses),
  z.array(address).min(1),
);

/** Error messages quote the path. A private key pasted in its place is refused here, so that it is never printed. */
const pemFile = text.refine((path) => !/\n|-----/.test(path), 'must be the path of a file, not its content');

const TlsFiles = z
  .strictObject({
    ca: pemFile.optional().describe("The authorities to trust, instead of Node's."),
    certificate: pemFile.optional().describe("The client's certificate, followed by any intermediates."),
    key: pemFile.optional().describe("The client's private key."),
    passphrase: z.string().optional().describe('That of the key, if it is encrypted.'),
  })
  .refine(({ certificate, key }) => !certificate === !key, 'needs both certificate and key, or neither');
export type TlsFiles = z.infer<typeof TlsFiles>;

export const Tls = z.preprocess(
  // An environment variable gives text, not a boolean.
  (tls) => (tls === 'true' || tls === 'false' ? tls === 'true' : tls),
  z.union(
    [z.boolean(), TlsFiles],
    'must be true, false, or an object of ca, certificate, key and passphrase',
  ),
);

export const OAuth2 = z.object({
  tokenUrl: httpUrl.describe('The token endpoint.'),
  clientId: text.describe('The client id.'),
  clientSecret: text.describe('The client secret.'),
  scope: text.optional().describe('The scope to ask for.'),
});
export type OAuth2 = z.infer<typeof OAuth2>;
