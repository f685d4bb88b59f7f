import { createPrivateKey } from 'node:crypto';
import { z } from 'zod';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { readUtf8 } from '../../runtime/files.js';
import type { GoogleConnection } from './settings.js';

const ServiceAccountKey = z.object({
  type: z.literal('service_account'),
  client_email: z.string().min(1),
  private_key: z.string().refine(isRsaKey),
});
export type ServiceAccountKey = z.infer<typeof ServiceAccountKey>;

const PROBLEMS: Partial<Record<PropertyKey, string>> = {
  type: 'is not the key of a service account; for other credentials, set useApplicationDefaultCredentials',
  client_email: 'has no client_email',
  private_key: 'has no private_key that is an RSA key in PEM',
};

export function invalidConnection({ name }: GoogleConnection, problem: string): UsageError {
  return new UsageError(`The Google Cloud connection ${name} is not valid: ${problem}`);
}

/** No message quotes the content, nor a path that could be a key pasted in the wrong place. */
export async function readKey(connection: GoogleConnection): Promise<ServiceAccountKey> {
  const { keyFile = '' } = connection;
  const isInline = keyFile.startsWith('{');
  const isPlainPath = /^[^\n"{]{1,250}\.json$/i.test(keyFile);
  const invalid = (problem: string): UsageError =>
    invalidConnection(connection, `keyFile ${isPlainPath ? `${keyFile} ` : ''}${problem}`);

  let document: unknown;
  try {
    document = JSON.parse(isInline ? keyFile : (await readUtf8(keyFile)).toString());
  } catch (error) {
    if (error instanceof SyntaxError) throw invalid('is not JSON');
    const reason = /: (there is no such file|it is a folder|permission denied)$/.exec(messageOf(error))?.[1];
    throw invalid(`cannot be read: ${reason ?? "it must be a path, or the key file's JSON"}`);
  }
  const { data, error } = ServiceAccountKey.safeParse(document);
  if (!data) throw invalid(PROBLEMS[error.issues[0]?.path[0] ?? 'type'] ?? 'is not a key');
  return data;
}

function isRsaKey(pem: string): boolean {
  try {
    return createPrivateKey(pem).asymmetricKeyType === 'rsa';
  } catch {
    return false;
  }
}
