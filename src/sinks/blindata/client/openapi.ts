/** Reads what a client must know from a Swagger 2 or OpenAPI 3 document. Whatever is malformed counts as not said. */
import { unescape } from 'node:querystring';
import { parse } from 'yaml';
import { parseOrNothing } from '../../../clients/http/http.js';
import { isObject } from '../../../model/json.js';

/** Each list of names is empty if the document does not say. */
export interface Operation {
  method: string;
  /** Without the base path or a closing slash. */
  path: string;
  /** The paths of the servers that it is under. */
  bases: string[];
  query: string[];
  /** The properties of the request's body. */
  sent: string[];
  /** Those parts of the request that are files. */
  files: string[];
  /** The properties of a successful reply. */
  reply: string[];
  /** If the reply is a page or a list, the properties of its items. */
  items: string[];
}

type Node = Record<string, unknown>;

const METHODS = ['get', 'post', 'put', 'patch', 'delete'];

/** Throws if the text is no such document. The message never quotes it. */
export function readOpenApi(text: string): Operation[] {
  const root = parseOrNothing(text) ?? parseYaml(text);
  if (!isObject(root) || !(root.openapi ?? root.swagger) || !isObject(root.paths))
    throw new Error('it is not a Swagger 2 or OpenAPI 3 document, in JSON or YAML');
  return new Document(root).operations();
}

function parseYaml(text: string): unknown {
  try {
    return parse(text, { logLevel: 'error', merge: true, uniqueKeys: false });
  } catch {
    return undefined;
  }
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const withoutClosingSlash = (path: string): string => path.replace(/(?<!\/)\/+$/, '');

class Document {
  constructor(private readonly root: Node) {}

  operations(): Operation[] {
    return Object.entries(this.node(this.root.paths)).flatMap(([path, value]) => {
      const item = this.node(value);
      return METHODS.filter((method) => path.startsWith('/') && isObject(item[method])).map((method) => ({
        method: method.toUpperCase(),
        // Springfox can append a template of the query.
        path: withoutClosingSlash(path.split('{?')[0] ?? path),
        ...this.describe(this.node(item[method]), item),
      }));
    });
  }

  private describe(operation: Node, item: Node): Omit<Operation, 'method' | 'path'> {
    const parameters = [...listOf(item.parameters), ...listOf(operation.parameters)].map((one) =>
      this.node(one),
    );
    const named = (place: string): [string, unknown][] =>
      parameters.flatMap((one): [string, unknown][] => {
        if (one.in !== place) return [];
        // An object, such as Spring's Pageable, stands for its properties.
        const members = this.properties(one.schema);
        return members.length > 0 || place === 'body' ? members : [[String(one.name), one.schema ?? one]];
      });
    const body = this.schemasOf(operation.requestBody).flatMap((schema) => this.properties(schema));
    const [query, sent] = [named('query'), [...body, ...named('body'), ...named('formData')]];

    const replies = Object.entries(this.node(operation.responses))
      .filter(([status]) => status.startsWith('2'))
      .flatMap(([, response]) => this.schemasOf(response));
    const reply = replies.flatMap((schema) => this.properties(schema));
    const lists = [...replies, ...reply.filter(([name]) => name === 'content').map(([, schema]) => schema)];
    const names = (entries: [string, unknown][]): string[] => [...new Set(entries.map(([name]) => name))];
    return {
      bases: this.basesOf([operation, item, this.root]),
      query: names(query),
      sent: names(sent),
      // Unless it is told otherwise, springdoc shows a file as a JSON property or a query parameter.
      files: names([...sent, ...query].filter(([, schema]) => this.isFile(schema))),
      reply: names(reply),
      items: names(lists.flatMap((list) => this.properties(this.node(list).items))),
    };
  }

  /** The innermost that names servers counts. */
  private basesOf(scopes: Node[]): string[] {
    const servers = scopes.map(({ servers }) => listOf(servers)).find(({ length }) => length > 0);
    return (servers ?? [{ url: this.root.basePath }]).map((server) => {
      const { url, variables } = this.node(server);
      const filled = (typeof url === 'string' ? url : '').replace(/\{([^{}]*)\}/g, (_, name: string) => {
        const { default: value } = this.node(this.node(variables)[name]);
        return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
      });
      return withoutClosingSlash(filled.replace(/^(?:[a-z]+:)?\/\/[^/]*/i, '').replace(/^\.?\/*/, '/'));
    });
  }

  /** Of a request's body or a response, in any media type. */
  private schemasOf(message: unknown): unknown[] {
    const { schema, content } = this.node(message);
    return [schema, ...Object.values(this.node(content)).map((media) => this.node(media).schema)];
  }

  private properties(schema: unknown, seen = new Set<Node>()): [string, unknown][] {
    const node = this.node(schema);
    if (seen.has(node)) return [];
    seen.add(node);
    const parts = [node.allOf, node.oneOf, node.anyOf].flatMap(listOf);
    return [
      ...Object.entries(this.node(node.properties)),
      ...parts.flatMap((part) => this.properties(part, seen)),
    ];
  }

  private isFile(schema: unknown): boolean {
    return [this.node(schema), this.node(this.node(schema).items)].some(
      ({ type, format, contentMediaType }) =>
        type === 'file' || format === 'binary' || contentMediaType !== undefined,
    );
  }

  /** Follows references within the document. One to another file is never fetched. */
  private node(value: unknown): Node {
    const seen = new Set<string>();
    let node = value;
    while (isObject(node) && typeof node.$ref === 'string') {
      if (!node.$ref.startsWith('#/') || seen.has(node.$ref)) return {};
      seen.add(node.$ref);
      node = node.$ref
        .split('/')
        .slice(1)
        .map((key) => unescape(key).replaceAll('~1', '/').replaceAll('~0', '~'))
        .reduce<unknown>((parent, key) => (parent as Node | undefined)?.[key], this.root);
    }
    return isObject(node) ? node : {};
  }
}
