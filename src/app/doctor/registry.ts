import type { RegistrySettings } from '../../clients/kafka/registry.js';
import { messageOf } from '../../runtime/errors.js';
import { failed, type Finding, ok } from '../../runtime/finding.js';

const TIMEOUT_MS = 10_000;

export async function checkRegistry(settings: RegistrySettings): Promise<Finding[]> {
  const check = 'connection';
  const subjects = await read(settings, 'subjects').catch(messageOf);
  if (typeof subjects === 'string')
    return [
      failed(
        check,
        `It cannot be reached: ${subjects}`,
        'Check schemaRegistry.url, and that the registry runs.',
      ),
    ];
  if (subjects.status === 401 || subjects.status === 403) {
    const remedy =
      'Correct schemaRegistry.username and password, and let that user read and register subjects.';
    return [failed(check, `It answered ${subjects.status} to the credentials`, remedy)];
  }
  if (subjects.status >= 500)
    return [failed(check, `It answered ${subjects.status}`, "See the registry's log.")];
  if (!Array.isArray(subjects.body)) {
    const remedy =
      'Set schemaRegistry.url to the root of the Confluent-compatible API. In Apicurio, that is under /apis/ccompat.';
    return [failed(check, `It answered ${subjects.status}, with no list of subjects`, remedy)];
  }

  // Not every registry has modes.
  const { mode } = ((await read(settings, 'mode')).body ?? {}) as { mode?: unknown };
  const isClosed = typeof mode === 'string' && /^(?:READONLY|READONLY_OVERRIDE|IMPORT)$/.test(mode);
  return [
    ok(check, 'It lists its subjects'),
    ...(isClosed
      ? [failed('mode', `It is in the mode ${mode}, and registers no schema`, 'Set its mode to READWRITE.')]
      : []),
  ];
}

async function read(
  { url, username, password = '' }: RegistrySettings,
  path: string,
): Promise<{ status: number; body: unknown }> {
  const basic = Buffer.from(`${username}:${password}`).toString('base64');
  const response = await fetch(`${url.replace(/\/+$/, '')}/${path}`, {
    headers: username ? { Authorization: `Basic ${basic}` } : {},
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  return { status: response.status, body: await response.json().catch(() => undefined) };
}
