/** Compares the route table with an instance's OpenAPI document. Nothing here calls Blindata. */
import { groupBy } from '../../../model/collections.js';
import type { Operation } from '../client/openapi.js';
import { section, WIRE, type Wire } from '../client/wire.js';
import { type Candidate, guessName, guessRoute, nounOf } from './guess.js';
import { ALL_KINDS, BULK_ROUTES, type BulkRoute, type Kind, KINDS } from './kinds.js';

type Key = keyof Wire;

export interface Mismatch {
  kind: Kind;
  /** Absent if no override has a say in it. */
  key?: Key;
  message: string;
  /** The value for `key` that would mend it. */
  guess?: string;
}

const BULK_KEYS = Object.keys(BULK_ROUTES) as BulkRoute[];
/** A guess is pasted into a configuration, so it holds no template and nothing that could be taken for a variable. */
const PLAIN = /^[\w./*~-]+$/;

/** The paths of the operations must be as they are under the connection's URL. */
export function compareRoutes(wire: Wire, operations: readonly Operation[]): Mismatch[] {
  return [...new Comparison(wire, operations).mismatches()];
}

class Comparison {
  /** By method and path, with `{}` for each template. */
  private readonly byCall: Map<string, Operation[]>;
  /** The routes that are spoken for, and so no guess for another. */
  private readonly taken: Set<string>;
  /** The names in replies and requests that all bulk routes share, once they have been reported. */
  private readonly reported = new Set<Key>();

  constructor(
    private readonly wire: Wire,
    private readonly operations: readonly Operation[],
  ) {
    this.byCall = groupBy(operations, ({ method, path }) => `${method} ${path.replace(/\{[^/]*\}/g, '{}')}`);
    this.taken = new Set([
      ...ALL_KINDS.map((kind) => wire[`${kind}.route`]),
      ...BULK_KEYS.map((key) => wire[key]),
    ]);
  }

  *mismatches(): Generator<Mismatch> {
    for (const kind of ALL_KINDS) yield* this.ofCollection(kind);
    for (const key of BULK_KEYS) yield* this.ofBulkRoute(key);
  }

  private *ofCollection(kind: Kind): Generator<Mismatch> {
    const key = `${kind}.route` as const;
    let route = this.wire[key].replace(/\/$/, '');
    const lacking = this.lackingCalls(kind, route);
    if (lacking.length > 0) {
      const guess = this.claim(guessRoute(WIRE[key], this.collectionsFor(kind)));
      yield { kind, key, message: `The document has no ${lacking.join(', ')}`, guess };
      route = guess ?? route;
    }
    const listing = this.find('GET', route);
    if (!listing) return;

    const noun = nounOf(WIRE[key]);
    // Every listing has paging at least, so a document that shows no parameter does not describe them.
    yield* this.ofNames(kind, `${kind}.filter`, listing.query, `GET ${route} has no parameter`, noun);
    const properties = this.propertiesAt(route);
    const renamed = [
      ...this.ofNames(kind, `${kind}.json`, properties, `The objects of ${route} have no property`, noun),
    ];
    yield* renamed;
    yield* this.ofColumns(renamed);

    const absent = (wanted: string[], found: string[]): string =>
      found.length > 0 ? wanted.filter((name) => !found.includes(name)).join(', ') : '';
    const [ofObject, ofPage] = [
      absent(KINDS[kind].properties, properties),
      absent(['content', 'last'], listing.reply),
    ];
    if (ofObject) yield { kind, message: `The objects of ${route} have no ${ofObject}` };
    if (ofPage) yield { kind, message: `The pages of ${route} have no ${ofPage}` };
  }

  private *ofBulkRoute(key: BulkRoute): Generator<Mismatch> {
    const kind = BULK_ROUTES[key];
    const isUpload = key.endsWith('.upload');
    let operation = this.findPost(this.wire[key]);
    if (!operation) {
      const nouns = [nounOf(WIRE[`${kind}.route`]), ...(isUpload ? [] : ['suite'])];
      const candidates = this.unclaimed('POST').filter(({ files, sent }) =>
        isUpload ? files.length > 0 || sent.length === 0 : files.length === 0,
      );
      const guess = this.claim(guessRoute(WIRE[key], candidates, nouns));
      yield { kind, key, message: `The document has no POST ${this.wire[key]}`, guess };
      operation = guess === undefined ? undefined : this.findPost(guess);
    }
    if (!operation || !isUpload) return;

    const { path, files, reply } = operation;
    const shared = [
      ...this.ofNames(kind, 'upload.json', reply, `The reply to POST ${path} has no`, 'upload'),
    ];
    const part = this.wire['upload.part'];
    if (files.length > 0 && !files.includes(part)) {
      const guess = files.length === 1 ? files.find((name) => PLAIN.test(name)) : undefined;
      shared.push({ kind, key: 'upload.part', message: `POST ${path} has no part ${part}`, guess });
    }
    for (const mismatch of shared) {
      if (!mismatch.key || this.reported.has(mismatch.key)) continue;
      this.reported.add(mismatch.key);
      yield mismatch;
    }
  }

  private *ofNames(
    kind: Kind,
    prefix: string,
    theirs: string[],
    lack: string,
    noun: string,
  ): Generator<Mismatch> {
    const ours = section(this.wire, prefix);
    const spokenFor = new Set([
      ...ours.values(),
      ...(prefix.endsWith('.json') ? KINDS[kind].properties : []),
    ]);
    for (const [rest, name] of theirs.length > 0 ? ours : []) {
      if (theirs.includes(name)) continue;
      const key = `${prefix}.${rest}` as Key;
      const free = theirs.filter((one) => !spokenFor.has(one) && PLAIN.test(one));
      // What a listing gives is compared again, so a loose search will do for a name.
      const search = /\.filter\.(?:name|code)$/.test(key) ? free.find((one) => one === 'search') : undefined;
      const guess = guessName(WIRE[key], free, noun) ?? search;
      if (guess) spokenFor.add(guess);
      yield { kind, key, message: `${lack} ${name}`, guess };
    }
  }

  /** No document describes the columns of a CSV file, but Blindata names them after the properties. */
  private *ofColumns(renamed: readonly Mismatch[]): Generator<Mismatch> {
    for (const { kind, key, guess } of renamed) {
      if (!key || !guess) continue;
      for (const [rest, column] of section(this.wire, `${kind}.csv`)) {
        const [object, property, ...inner] = column.split('.');
        if (property !== this.wire[key]) continue;
        const message = `The column ${column} is named after ${property}`;
        yield {
          kind,
          key: `${kind}.csv.${rest}` as Key,
          message,
          guess: [object, guess, ...inner].join('.'),
        };
      }
    }
  }

  private collectionsFor(kind: Kind): Candidate[] {
    const noun = nounOf(WIRE[`${kind}.route`]);
    // All objects have these, so they tell nothing.
    const common = ['uuid', 'name', 'additionalProperties'];
    const expected = [...KINDS[kind].properties, ...section(WIRE, `${kind}.json`).values()].filter(
      (name) => !common.includes(name),
    );
    return this.unclaimed('GET')
      .filter(({ path }) => this.lackingCalls(kind, path).length === 0)
      .map(({ path, isDeprecated }) => {
        const properties = this.propertiesAt(path);
        const found = expected.filter((name) => guessName(name, properties, noun)).length;
        // One property alone, such as `code`, is too little to know an object by.
        const fit = found / Math.max(expected.length, 2);
        return { path, isDeprecated, fit: properties.length > 0 ? fit : undefined };
      });
  }

  private lackingCalls(kind: Kind, route: string): string[] {
    const calls = [
      { method: 'GET', item: '' },
      ...KINDS[kind].methods.map((method) => ({ method, item: method === 'POST' ? '' : '/{}' })),
    ];
    const lacking = calls.filter(({ method, item }) => !this.find(method, route + item));
    if (lacking.length === calls.length) return [route];
    return lacking.map(({ method, item }) => `${method} ${route}${item && '/{uuid}'}`);
  }

  private propertiesAt(route: string): string[] {
    const [listing, one, creation] = [
      this.find('GET', route),
      this.find('GET', `${route}/{}`),
      this.find('POST', route),
    ];
    return [...new Set([listing?.items, one?.reply, creation?.sent].flatMap((names) => names ?? []))];
  }

  private find(method: string, path: string): Operation | undefined {
    return this.byCall.get(`${method} ${path}`)?.[0];
  }

  /** One segment may be a template, as in `/upload/{type}`. */
  private findPost(path: string): Operation | undefined {
    const segments = path.split('/');
    const templated = segments.flatMap((segment, index) =>
      segment === '*' || segments[index - 1] === 'upload' ? segments.with(index, '{}').join('/') : [],
    );
    return [path, ...templated].map((one) => this.find('POST', one)).find(Boolean);
  }

  private unclaimed(method: string): Operation[] {
    return this.operations.filter(
      (one) => one.method === method && PLAIN.test(one.path) && !this.taken.has(one.path),
    );
  }

  private claim(guess: string | undefined): string | undefined {
    if (guess) this.taken.add(guess);
    return guess;
  }
}
