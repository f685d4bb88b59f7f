/** Which tags a table or a column carries itself, and which of them mark sensitive data. */
import { z } from 'zod';
import { distinct } from './collections.js';
import type { Documentation } from './current.js';
import { matchesGlob } from './glob.js';

const POLICY_TAG = 'policyTag';

export const DEFAULT_SENSITIVE_TAGS = ['pii', POLICY_TAG];

export const SensitiveTags = z
  .array(z.string().trim().min(1, 'must not be empty'))
  .default(DEFAULT_SENSITIVE_TAGS)
  .describe('The tags that are [carried down column flows](../guides/sensitive-data.md). `[]` carries none.');

const YES = /^(?:|true|yes|y|on|1)$/;
const NO = /^(?:false|no|n|off|0|none|null|n\/a|no[nt][-_ ]?(?:pii|sensitive))$/;
/** dbt projects write `contains_pii: true` where others write `pii`. */
const VERB = /^(?:contains|has|is)[-_ ]/;
/** An OpenLineage export sends a crawl's properties as tags with this prefix. */
const EXPORTED_PROPERTY = 'dataform.';

/**
 * The names of the tags that a table or a column carries itself. A name is `key` for a flag, and otherwise `key=value`.
 * It is in lower case, except that a policy tag is `policyTag=` and its resource name.
 */
export function tagsOf({ tags, properties }: Pick<Documentation, 'tags' | 'properties'>): string[] {
  return distinct([
    ...tags.flatMap(({ key, value }) =>
      key.startsWith(EXPORTED_PROPERTY)
        ? tagsInProperty(key.slice(EXPORTED_PROPERTY.length), value)
        : tagName(`${key}=${value}`),
    ),
    ...properties.flatMap(({ name, value }) => tagsInProperty(name, value)),
  ]);
}

function tagsInProperty(name: string, value: string): string[] {
  if (name === POLICY_TAG) return [`${POLICY_TAG}=${value}`];
  return name === 'tag' || name === 'label' ? [tagName(value)] : [];
}

function tagName(text: string): string {
  const { key, value } = partsOf(text);
  return YES.test(value) ? key : `${key}=${value}`;
}

/** dbt and Dataform have only flags, so their users write a key and a value as `pii:email`. */
function partsOf(text: string): { key: string; value: string } {
  const [, key = '', value = ''] = /^([^=:]*)[=:]?(.*?)(?:=(?:true)?)?$/s.exec(text.toLowerCase()) ?? [];
  return { key: key.trim(), value: value.trim() };
}

/**
 * Whether a pattern names the tag: as a whole, by its key, by its value, or by one item of a value that is a list. Case
 * is ignored, and `*` matches any characters. A tag that says no, such as `pii=false`, matches nothing.
 */
export function matchesTag(pattern: string, tag: string): boolean {
  const { key, value } = partsOf(tag);
  if (NO.test(value)) return false;
  const items = value.split(/[,;|[\]"]/).map((item) => item.trim());
  const names = [tag.toLowerCase(), key, key.replace(VERB, ''), ...items];
  return names.some((name) => name !== '' && matchesGlob(tagName(pattern), name));
}

/** A table with the names of its own tags, and of those of its columns. */
export interface TaggedTable {
  tags?: readonly string[];
  columns: readonly { name: string; tags?: readonly string[] }[];
}

export interface TaggedColumn {
  column: string;
  tag: string;
  /** The tag is on the whole table, and not on the column. */
  isOfTable?: true;
}

/**
 * The columns at which the tags that the patterns name begin. A tag on the whole table says that the data is somewhere
 * in it. If columns carry such a tag too, they say where. Otherwise it can be in any column that does not say no.
 */
export function taggedColumns(table: TaggedTable, patterns: readonly string[]): TaggedColumn[] {
  const patternsOf = (tag: string): string[] => patterns.filter((pattern) => matchesTag(pattern, tag));
  const own = table.columns.flatMap(({ name, tags = [] }) =>
    tags.filter((tag) => patternsOf(tag).length > 0).map((tag) => ({ column: name, tag })),
  );
  const located = new Set(own.flatMap(({ tag }) => patternsOf(tag)));
  const ofTable = (table.tags ?? []).flatMap((tag) => {
    const open = patternsOf(tag).filter((pattern) => !located.has(pattern));
    return table.columns
      .filter(({ tags = [] }) => open.some((pattern) => !denies(tags, pattern)))
      .map(({ name }): TaggedColumn => ({ column: name, tag, isOfTable: true }));
  });
  return [...own, ...ofTable];
}

function denies(tags: readonly string[], pattern: string): boolean {
  return tags.map(partsOf).some(({ key, value }) => NO.test(value) && matchesTag(pattern, key));
}
