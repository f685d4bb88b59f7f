/** What Tributary asks of each kind of object in Blindata, and which definitions ask it. */
import type { Definition } from '../../../engine/definition.js';

interface KindOfObject {
  plural: string;
  /** The calls besides listing. POST is on the collection, and the others are on one object. */
  methods: ('GET' | 'POST' | 'PUT' | 'DELETE')[];
  /** The properties that are relied on, and that no override renames. */
  properties: string[];
  /** The permissions to read and to change, as far as Blindata's documentation names them. */
  toRead: string;
  toChange: string;
  /** Absent if every definition uses it. */
  isUsedBy?: (definition: Definition) => boolean;
  /** Without it there is a gap in the reports, and nothing is held up. */
  isOptional?: boolean;
}

const IN_SYSTEMS = { toRead: 'SYSTEMS_VIEWER', toChange: 'SYSTEMS_EDITOR' };
const IN_QUALITY = {
  toRead: 'QUALITY_VIEWER',
  toChange: 'QUALITY_ADMIN',
  isUsedBy: ({ rules }: Definition) => rules.quality.enabled,
};
const IN_PARSER = {
  toRead: 'the permission to view query buckets',
  toChange: 'the permission to edit query buckets',
  isUsedBy: ({ actions }: Definition) => actions?.hasColumnLineage === true,
  isOptional: true,
};

const KINDS_BY_NAME = {
  systems: {
    ...IN_SYSTEMS,
    plural: 'Systems',
    methods: ['GET', 'POST', 'PUT', 'DELETE'],
    properties: ['uuid', 'name', 'subtype', 'technology', 'additionalProperties'],
    toChange: 'SYSTEMS_ADMIN',
  },
  entities: {
    ...IN_SYSTEMS,
    plural: 'entities',
    methods: ['GET', 'POST', 'PUT', 'DELETE'],
    properties: ['uuid', 'name', 'system', 'schema', 'tableType', 'physicalFields', 'additionalProperties'],
  },
  fields: {
    ...IN_SYSTEMS,
    plural: 'fields',
    methods: ['DELETE'],
    properties: ['uuid', 'name', 'type', 'ordinalPosition'],
  },
  routines: {
    ...IN_SYSTEMS,
    plural: 'routines',
    methods: ['POST', 'PUT', 'DELETE'],
    properties: ['uuid', 'name', 'system', 'schema', 'additionalProperties'],
    isUsedBy: ({ rules }) => rules.processLayer,
  },
  flows: {
    ...IN_SYSTEMS,
    plural: 'flows',
    methods: ['PUT', 'DELETE'],
    properties: ['uuid', 'name'],
    toRead: 'the permission to view data flows',
    toChange: 'the permission to edit data flows',
  },
  buckets: { ...IN_PARSER, plural: 'query buckets', methods: ['POST', 'PUT'], properties: ['uuid', 'name'] },
  statements: {
    ...IN_PARSER,
    plural: 'statements',
    methods: ['POST', 'PUT', 'DELETE'],
    properties: ['uuid', 'name'],
  },
  // Only the doctor reads and deletes them.
  suites: {
    ...IN_QUALITY,
    plural: 'suites',
    methods: [],
    properties: ['uuid', 'name', 'code'],
    isOptional: true,
  },
  checks: {
    ...IN_QUALITY,
    plural: 'checks',
    methods: [],
    properties: ['uuid', 'name', 'code', 'scoreStrategy', 'physicalEntities', 'physicalFields'],
    toChange: 'QUALITY_EDITOR',
  },
  results: {
    ...IN_QUALITY,
    plural: 'results',
    methods: ['DELETE'],
    properties: ['uuid', 'qualityCheck', 'metric', 'startedAt'],
  },
} satisfies Record<string, KindOfObject>;

export type Kind = keyof typeof KINDS_BY_NAME;
export const KINDS: Record<Kind, KindOfObject> = KINDS_BY_NAME;
export const ALL_KINDS = Object.keys(KINDS) as Kind[];

/** The routes that write many objects at once, by their key under `wire`. */
export const BULK_ROUTES = {
  'flows.upload': 'flows',
  'checks.import': 'checks',
  'results.upload': 'results',
} as const satisfies Record<string, Kind>;
export type BulkRoute = keyof typeof BULK_ROUTES;

export function isUsed(kind: Kind, definitions: readonly Definition[]): boolean {
  const { isUsedBy } = KINDS[kind];
  return !isUsedBy || definitions.some(isUsedBy);
}

/** Whether these definitions would be held up without it. */
export function isVital(kind: Kind, definitions: readonly Definition[]): boolean {
  return !KINDS[kind].isOptional && isUsed(kind, definitions);
}
