import { z } from 'zod';
import { HttpError, type Request, validate } from '../http/messages.js';

const Permission = z.templateLiteral([
  z.enum(['SYSTEMS', 'QUALITY']),
  '_',
  z.enum(['VIEWER', 'EDITOR', 'ADMIN']),
]);

const path = z.string().regex(/^(?:\/[\w.*-]+)+$/, 'must be a path with no closing slash');

const quirkSettings = z.strictObject({
  /** The permissions that the user lacks. */
  deny: z.array(Permission).default([]),
  /** From the start of the paths that the stand-in has, to the start that they are to have instead. */
  rename: z
    .record(
      path.regex(/^\/api\/v1(?:\/|$)/),
      path.refine((to) => !/^\/sandbox(?:\/|$)/.test(to), 'must not be that of the controls'),
    )
    .default({}),
  /** Lists give every object, whatever filter is asked for. */
  ignoreFilters: z.boolean().default(false),
  /** Every list inside a listed object is empty, such as its properties and glossary links. */
  abridgeListings: z.boolean().default(false),
  /** Every reply has `physicalFields: []` for an entity. */
  hideFields: z.boolean().default(false),
  /** A POST or PUT of an entity neither writes nor deletes its fields. */
  ignoreNestedFields: z.boolean().default(false),
  /** A check has its properties only in a reply to `includeProperties=true`. */
  hideCheckProperties: z.boolean().default(false),
  /** An upload or import that took every row has a `message` too. */
  uploadMessage: z.boolean().default(false),
  /** What becomes of a result beyond 32 bits: it overflows, its row is discarded, or its upload gets a 500. */
  int32Metrics: z.enum(['wrap', 'discard', 'fail']).optional(),
  /** A write with a longer text gets a 500. */
  maxTextLength: z.int().min(1).optional(),
  /** The JSON keys and CSV columns to which `maxTextLength` does not apply. */
  unlimitedTexts: z.array(z.string()).default([]),
});
export type Behaviour = Omit<z.output<typeof quirkSettings>, 'deny' | 'rename'>;
export type QuirkSettings = z.input<typeof quirkSettings>;

/** The lasting ways in which an instance may differ from what a client expects. */
export class Quirks {
  behaviour: Behaviour = quirkSettings.parse({});
  #denied: string[] = [];
  #outward: [from: string, to: string][] = [];
  #inward: [from: string, to: string][] = [];

  set(input: unknown): void {
    const { deny, rename, ...behaviour } = validate(quirkSettings, input);
    const longestFirst = ([a]: [string, string], [b]: [string, string]): number => b.length - a.length;
    this.behaviour = behaviour;
    this.#denied = deny;
    this.#outward = Object.entries(rename).sort(longestFirst);
    this.#inward = this.#outward.map(([from, to]): [string, string] => [to, from]).sort(longestFirst);
  }

  /** The path under which one of the stand-in's own is served. */
  outward(ownPath: string): string {
    return replaceStart(ownPath, this.#outward);
  }

  /** The stand-in's own path for one that is asked for, or nothing if that was renamed. */
  inward(askedPath: string): string | undefined {
    const ownPath = replaceStart(askedPath, this.#inward);
    return this.outward(ownPath) === askedPath ? ownPath : undefined;
  }

  authorize(request: Request): void {
    if (this.#denied.length > 0 && this.#denied.includes(permissionFor(request)))
      throw new HttpError(403, 'Access is denied');
  }
}

function replaceStart(path: string, replacements: [string, string][]): string {
  const [from = '', to = ''] = replacements.find(([start]) => `${path}/`.startsWith(`${start}/`)) ?? [];
  return to + path.slice(from.length);
}

/** Which permission covers flows, buckets and statements is not known; here it is that of Systems. */
function permissionFor({ method, path }: Request): z.infer<typeof Permission> {
  const area = path.includes('quality') ? 'QUALITY' : 'SYSTEMS';
  if (method === 'GET') return `${area}_VIEWER`;
  const isForAdmin = /^(?:POST|DELETE) \S*\/(?:systems|suites|results)(?:\/|$)/.test(`${method} ${path}`);
  return `${area}_${isForAdmin ? 'ADMIN' : 'EDITOR'}`;
}
