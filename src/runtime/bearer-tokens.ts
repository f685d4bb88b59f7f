import { hash, timingSafeEqual } from 'node:crypto';

/** Finds the holder of a bearer token. It compares the digests of all tokens, so that timing reveals nothing. */
export function tokenChecker<Holder extends { token?: string }>(
  holders: readonly Holder[],
): (authorization?: string) => Holder | undefined {
  const digestOf = (token: string): Buffer => hash('sha256', token, 'buffer');
  const known = holders.flatMap((holder) => (holder.token ? { holder, digest: digestOf(holder.token) } : []));
  return (authorization = '') => {
    const sent = digestOf(/^Bearer +(\S+) *$/i.exec(authorization)?.[1] ?? '');
    return known.filter(({ digest }) => timingSafeEqual(digest, sent))[0]?.holder;
  };
}
