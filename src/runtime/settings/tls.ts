import { z } from 'zod';

/** Error messages quote the path. A private key pasted in its place is refused here, so that it is never printed. */
const pemFile = z
  .string()
  .trim()
  .min(1)
  .refine((path) => !/\n|-----/.test(path), 'must be the path of a file, not its content');

const TlsFiles = z
  .strictObject({
    ca: pemFile.optional().describe("The authorities to trust, instead of Node's."),
    certificate: pemFile.optional().describe("The client's certificate, followed by any intermediates."),
    key: pemFile.optional().describe("The client's private key."),
    passphrase: z.string().optional().describe('That of the key, if it is encrypted.'),
  })
  .refine(({ certificate, key }) => !certificate === !key, 'needs both certificate and key, or neither');

export const Tls = z.preprocess(
  // An environment variable gives text, not a boolean.
  (tls) => (tls === 'true' || tls === 'false' ? tls === 'true' : tls),
  z.union(
    [z.boolean(), TlsFiles],
    'must be true, false, or an object of ca, certificate, key and passphrase',
  ),
);
