/** Finds an instance's OpenAPI document. */
import { parseOrNothing } from '../../../clients/http/http.js';
import { messageOf, UsageError } from '../../../runtime/errors.js';
import { readUtf8 } from '../../../runtime/files.js';
import { isObject } from '../../../model/json.js';
import { type Operation, readOpenApi } from '../client/openapi.js';
import { download, type Probe } from '../client/probe.js';

export interface ApiDocument {
  /** Where it is from, safe to show. */
  source: string;
  operations: Operation[];
}

/** Those of springdoc, of Springfox and of other frameworks, then the lists of groups of the first two. */
const USUAL_PLACES = ['', '/api'].flatMap((prefix) =>
  [
    '/v3/api-docs',
    '/v2/api-docs',
    '/api-docs',
    '/openapi.json',
    '/openapi.yaml',
    '/swagger.json',
    '/v3/api-docs/swagger-config',
    '/swagger-resources',
  ].map((place) => prefix + place),
);
const MOST_REDIRECTS = 3;
const MOST_GROUPS = 20;

/** What `--openapi` names: a URL, or the document in a file. */
export async function documentNamed(source: string): Promise<URL | ApiDocument> {
  if (/^https?:\/\//i.test(source)) {
    const url = URL.parse(source);
    if (!url || url.username || url.password)
      throw new UsageError('--openapi must be a URL with no user or password, or a file');
    return url;
  }
  const text = (await readUtf8(source)).toString();
  try {
    return { source, operations: readOpenApi(text) };
  } catch (error) {
    throw new UsageError(`Cannot use ${source}: ${messageOf(error)}`);
  }
}

/** Looks nowhere but on the instance. */
export async function discoverDocument(probe: Probe): Promise<ApiDocument | undefined> {
  const attempts = USUAL_PLACES.map((place) =>
    fetchDocument(probe.urlOf(place), probe).catch(() => undefined),
  );
  for (const attempt of attempts) {
    const document = await attempt;
    if (document) return document;
  }
  return undefined;
}

/** A list of groups, each with a document of its own, counts as all of them. */
export async function fetchDocument(url: URL, probe: Probe | undefined): Promise<ApiDocument> {
  const text = await textAt(url, probe);
  const groups = groupsIn(parseOrNothing(text), url).map((group) => textAt(group, probe));
  const texts = groups.length > 0 ? await Promise.all(groups) : [text];
  return { source: shown(url), operations: texts.flatMap(readOpenApi) };
}

/** A query may hold a token. */
export function shown({ origin, pathname }: URL): string {
  return origin + pathname;
}

async function textAt(url: URL, probe: Probe | undefined, redirects = 0): Promise<string> {
  const { status, headers, text } = await (probe ? probe.download(url) : download(url));
  if (status === 200) return text;
  const next = status >= 300 && status < 400 && URL.parse(String(headers.location ?? ''), url.href);
  if (!next) throw new Error(`it answered ${status}`);
  if (next.origin !== url.origin || redirects === MOST_REDIRECTS)
    throw new Error(`it redirects to ${shown(next)}`);
  return textAt(next, probe, redirects + 1);
}

function groupsIn(index: unknown, url: URL): URL[] {
  const groups: unknown = isObject(index) ? index.urls : index;
  // Springfox names them from the application's root, and springdoc from the host's.
  const root = url.pathname.endsWith('/swagger-resources') ? '.' : '';
  return (Array.isArray(groups) ? groups : [])
    .flatMap((group: unknown) => {
      const place = isObject(group) && (group.url ?? group.location);
      return (typeof place === 'string' && URL.parse(place.replace(/^\//, `${root}/`), url.href)) || [];
    })
    .filter(({ origin }) => origin === url.origin)
    .slice(0, MOST_GROUPS);
}
