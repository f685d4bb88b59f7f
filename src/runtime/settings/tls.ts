import { z } from 'zod';

/** Messages quote a path, so a key that is pasted in its place must not pass for one. */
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
  // A variable gives text.
  (tls) => (tls === 'true' || tls === 'false' ? tls === 'true' : tls),
  z.union(
    [z.boolean(), TlsFiles],
    'must be true, false, or an object of ca, certificate, key and passphrase',
  ),
);
