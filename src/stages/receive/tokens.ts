import { hash, timingSafeEqual } from 'node:crypto';
import type { Definition } from '../../config/definition.js';

/** Finds the definition of a bearer token. It compares digests, and all of them, so that time tells nothing. */
export function tokenChecker(
  definitions: readonly Definition[],
): (authorization?: string) => Definition | undefined {
  const digestOf = (token: string): Buffer => hash('sha256', token, 'buffer');
  const known = definitions.flatMap((definition) =>
    definition.token ? { definition, digest: digestOf(definition.token) } : [],
  );
  return (authorization = '') => {
    const sent = digestOf(/^Bearer +(\S+) *$/i.exec(authorization)?.[1] ?? '');
    return known.filter(({ digest }) => timingSafeEqual(digest, sent))[0]?.definition;
  };
}
