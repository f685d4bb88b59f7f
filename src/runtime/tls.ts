import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { messageOf, UsageError } from './errors.js';
import { readUtf8 } from './files.js';
import type { TlsFiles } from './settings/values.js';

/** Loads the files at start-up, so that a wrong file is one configuration error and does not fail each connection. */
export async function tlsOptions(tls: true | TlsFiles, setting: string): Promise<ConnectionOptions> {
  const files = tls === true ? {} : tls;
  const read = async (name: 'ca' | 'certificate' | 'key'): Promise<Buffer | undefined> => {
    const path = files[name];
    if (path === undefined) return undefined;
    const pem = await readUtf8(path);
    // Node accepts any bytes as a CA, and then trusts no server.
    if (!pem.includes('-----BEGIN ')) throw new UsageError(`${setting}.${name} is not a PEM file (${path})`);
    return pem;
  };
  const pems = { ca: await read('ca'), cert: await read('certificate'), key: await read('key') };
  try {
    const secureContext = createSecureContext({ ...pems, passphrase: files.passphrase });
    return { secureContext, rejectUnauthorized: true };
  } catch (error) {
    throw new UsageError(
      `${setting}.key cannot be used; check its passphrase, and that it fits the certificate: ${messageOf(error)}`,
    );
  }
}
