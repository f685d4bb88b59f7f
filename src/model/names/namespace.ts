import { distinct } from '../collections.js';
import { matchesGlob } from '../glob.js';
import { memoized } from '../memoized.js';
import { redact } from '../redact.js';
import { otherSpellingsOfAccount, snowflakeAccount } from './snowflake.js';
import { knownStore, type Store, storeOf } from './stores.js';

export interface Namespace {
  store: Store;
  canonical: string;
  /** The folder that followed a file store's bucket or host in the namespace. It becomes part of the name. */
  folder: string;
  /** The database that a parameter of a JDBC address names. */
  database?: string;
}

const GLUE = /^(?:arn:)?(aws[a-z-]*):glue:([^:]+):([^:/]+)(?::catalog)?\/*$/i;
const SCHEME = /^(?:jdbc:)?([a-z][a-z0-9._-]*)(?:\+\w+)?(?:$|:(\/{0,2})(.*))/is;
const DATABASE_PARAMETER = /[;?&/,](?:database(?:name)?|db)=([\w$-]+)(?:$|[;&,])/i;
const HOST = /^(?:\[[^\]]*\]|[^:]*)(?::(?:\d*|none|null))?$/i;

/** Gives every spelling of a dataset namespace one form, free of credentials and parameters. */
export const parseNamespace: (sent: string) => Readonly<Namespace> = memoized(parse);

function parse(sent: string): Namespace {
  const text = sent.trim();
  const glue = GLUE.exec(text);
  if (glue) {
    const canonical = `arn:${glue[1]}:glue:${glue[2]}:${glue[3]}`.toLowerCase();
    return { store: storeOf('glue'), canonical, folder: '' };
  }

  const [, scheme = '', slashes = '', rest = ''] = SCHEME.exec(text) ?? [];
  if (slashes !== '//' && !knownStore(scheme)) {
    return {
      store: storeOf(''),
      canonical: redact(withoutClosingSlashes(text.replace(/^(?![ua]rn:)[^\s/:@]+:\S+@/, ''))),
      folder: '',
    };
  }
  const store = storeOf(scheme);
  // In `file:/tmp` the rest is a path; in `postgres:/host` a slash was lost.
  const isBarePath = store.family === 'files' && !store.hasBuckets && slashes !== '//';
  const address = isBarePath
    ? `/${rest.split('?', 1)[0]}`
    : (describedHosts(rest) ?? withoutSecrets(rest, store));
  const [authority = '', ...segments] = address.split('/');
  const hosts = store.hasNoHost ? authority : canonicalHosts(authority, store);
  const path = withoutClosingSlashes(`/${segments.join('/')}`);

  const [place, folder] = store.family === 'files' ? [hosts, path] : [hosts + path, ''];
  // What comes before an `@` may be a password.
  const database = DATABASE_PARAMETER.exec(rest.slice(rest.lastIndexOf('@') + 1))?.[1];
  return { store, canonical: place ? `${store.scheme}://${place}` : store.scheme, folder, database };
}

/**
 * Whether a glob matches a canonical namespace, or another spelling of it. All possible spellings are tried, not the
 * one that was sent, so that a rule applies to a table whichever producer names it.
 */
export function matchesNamespace(pattern: string, canonical: string): boolean {
  return matcherOf(pattern)(canonical);
}

const matcherOf = memoized((pattern) => {
  const literal = pattern.includes('*') ? undefined : parseNamespace(pattern);
  // The canonical form drops a folder, so it is not used for a pattern that names one: it would match the whole bucket.
  const patterns = [pattern.replace(/^jdbc:/i, ''), ...(literal?.folder === '' ? [literal.canonical] : [])];
  const globs = patterns.flatMap((one) => [
    one,
    one.replace(/^[^/]*\/\/[^/]*/, (address) => shortHost(address.toLowerCase())),
  ]);
  return memoized((canonical) =>
    spellingsOf(canonical).some((spelling) => globs.some((glob) => matchesGlob(glob, spelling))),
  );
});

export function spellingsOf(canonical: string): string[] {
  const { store } = parseNamespace(canonical);
  if (store.scheme === 'glue') return [canonical, canonical.replace(/^arn:/, '')];
  if (!canonical.startsWith(store.scheme) || !store.scheme) return [canonical];
  const address = canonical.slice(store.scheme.length).replace('://', '');
  const [, host = '', afterHost = ''] = /^([^:/]*)(.*)$/s.exec(address) ?? [];
  const hosts = [host, ...(store.scheme === 'snowflake' ? otherSpellingsOfAccount(host) : [])];
  const withPort = hosts.flatMap((one) => [one + afterHost, one + (store.endpointSuffix ?? '') + afterHost]);
  const addresses = distinct([
    ...withPort,
    ...withPort.map((one) => one.replace(new RegExp(`:${store.defaultPort}(?=$|[,/])`, 'g'), '')),
    store.impliedPort && !address.includes(':') ? `${address}:${store.impliedPort}` : address,
  ]);
  const schemes = [store.scheme, ...(store.aliases ?? [])];
  return [
    canonical,
    ...schemes.flatMap((scheme) => addresses.flatMap((a) => [`${scheme}://${a}`, `${scheme}://${a}/`])),
  ];
}

/** Oracle and MySQL can give their servers as `(HOST=db)(PORT=1521)`. */
function describedHosts(address: string): string | undefined {
  const hosts = address.matchAll(/\(host ?= ?([\w.-]+)(?:(?:\) ?\(|,)port ?= ?(\d+))?/gi);
  return Array.from(hosts, ([, host, port = '']) => `${host}:${port}`).join(',') || undefined;
}

/**
 * Drops the login and the parameters. A password may hold `/`, `?`, `;`, `=` or `@`, and so may a parameter, so neither
 * can simply be cut off first.
 */
function withoutSecrets(address: string, store: Store): string {
  // JDBC drivers also start parameters with `/`, `:`, `,` or `(`. In a file path, `key=value` is a folder instead.
  const parameters = store.family === 'files' ? /[?;]/ : /[?;]|[/:,(]\w{1,64}=/;
  const withoutParameters = (text: string): string => text.split(parameters, 1)[0] ?? '';
  const head = withoutParameters(address);
  const [authority = ''] = head.split('/', 1);
  if (store.hasContainers) return head.replace(/^([^/:@]*):.*@/s, '$1@');

  const hostsLookWhole = authority
    .slice(authority.lastIndexOf('@') + 1)
    .split(',')
    .every((host) => HOST.test(host));
  const passwordLooksLikeParameter = !head.includes('@') && /^[^/:@?;(]*:(?!\d*[/?;:,])[^@]*@/.test(address);
  const loginIsCut = !hostsLookWhole || passwordLooksLikeParameter || /^[^?;]*[?;][^=]*@/.test(address);
  const mayHaveLogin =
    passwordLooksLikeParameter || /[:@]/.test(authority) || (store.family === 'database' && !store.hasNoHost);
  if (!mayHaveLogin) return head;
  const withLogin = loginIsCut ? address : head;
  return withoutParameters(withLogin.slice(withLogin.lastIndexOf('@') + 1)).replace(/^\/\//, '');
}

function canonicalHosts(
  authority: string,
  { scheme, defaultPort, impliedPort, hasContainers }: Store,
): string {
  if (hasContainers) return authority.toLowerCase();
  const hosts = authority
    .toLowerCase()
    .split(',')
    .map((entry) => {
      const [, name = '', sentPort] = /^(.*?)(?::(\d+)|:(?:none|null)?)?$/s.exec(entry.trim()) ?? [];
      const port = sentPort === undefined ? defaultPort : Number(sentPort);
      const host = scheme === 'snowflake' ? snowflakeAccount(name) : shortHost(name);
      return host && port !== undefined && port !== impliedPort ? `${host}:${port}` : host;
    });
  return distinct(hosts.filter(Boolean)).join(',');
}

/** JDBC producers send the endpoint, where the naming convention wants the cluster or the account. */
function shortHost(host: string): string {
  return host
    .replace(/^([^.]+)\.(?:[^.]+\.)?([^.]+)\.redshift(?:-serverless)?\.amazonaws\.com/, '$1.$2')
    .replace(/(?:\.privatelink)?\.snowflakecomputing\.com/, '');
}

function withoutClosingSlashes(text: string): string {
  let end = text.length;
  while (text[end - 1] === '/') end -= 1;
  return text.slice(0, end);
}
