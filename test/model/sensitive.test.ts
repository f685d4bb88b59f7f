import { describe, expect, it } from 'vitest';
import { DEFAULT_SENSITIVE_TAGS, matchesTag, taggedColumns, tagsOf } from '../../src/model/sensitive.js';

const POLICY = 'projects/p/locations/EU/taxonomies/1/policyTags/2';
const ofTag = (key, value) => tagsOf({ tags: [{ key, value }], properties: [] });
const ofProperty = (name, value) => tagsOf({ tags: [], properties: [{ name, value }] });
const sensitive = (names) =>
  names.filter((name) => DEFAULT_SENSITIVE_TAGS.some((pattern) => matchesTag(pattern, name)));

describe('the tags that are sensitive by default', () => {
  it.each([
    ['pii', 'true', 'pii'],
    ['PII', '', 'pii'],
    ['pii', 'Yes', 'pii'],
    ['pii', 'email', 'pii=email'],
    ['pii:email', 'true', 'pii=email'],
    ['classification', 'PII', 'classification=pii'],
    ['classes', '["finance", "pii"]', 'classes=["finance", "pii"]'],
    ['contains_pii', 'True', 'contains_pii'],
    ['dataform.tag', 'pii', 'pii'],
    ['dataform.policyTag', POLICY, `policyTag=${POLICY}`],
  ])('include %s: %s', (key, value, name) => {
    expect(sensitive(ofTag(key, value))).toEqual([name]);
  });

  it.each([
    ['pii', 'false'],
    ['PII', 'None'],
    ['pii:false', 'true'],
    ['contains_pii', '0'],
    ['non_pii', 'true'],
    ['pii_scanned', 'true'],
    ['classification', 'non-pii'],
    ['dataform.partitionBy', 'pii'],
  ])('leave out %s: %s', (key, value) => {
    expect(sensitive(ofTag(key, value))).toEqual([]);
  });

  it("include a crawl's tags, labels and policy tags, and none of its other properties", () => {
    expect(sensitive(ofProperty('tag', 'PII'))).toEqual(['pii']);
    expect(sensitive(ofProperty('label', 'pii=true'))).toEqual(['pii']);
    expect(sensitive(ofProperty('label', 'pii=false'))).toEqual([]);
    expect(sensitive(ofProperty('policyTag', POLICY))).toEqual([`policyTag=${POLICY}`]);
    expect(ofProperty('clusterBy', 'pii')).toEqual([]);
  });
});

it.each([
  [POLICY, `policyTag=${POLICY}`, true],
  ['*/taxonomies/1/*', `policyTag=${POLICY}`, true],
  ['*/taxonomies/9/*', `policyTag=${POLICY}`, false],
  ['Level: High', 'level=high', true],
  ['level=high', 'level=low', false],
  ['pii=true', 'pii', true],
  ['gdpr*', 'gdpr_special', true],
])('the pattern %s and the tag %s: %s', (pattern, tag, matches) => {
  expect(matchesTag(pattern, tag)).toBe(matches);
});

describe('a tag on a whole table', () => {
  it('counts for every column that does not say no', () => {
    const columns = [{ name: 'id', tags: ['pii=false'] }, { name: 'email' }];
    expect(taggedColumns({ tags: ['pii', 'daily'], columns }, ['pii'])).toEqual([
      { column: 'email', tag: 'pii', isOfTable: true },
    ]);
  });

  it('adds nothing where columns say which of them hold the data', () => {
    const columns = [{ name: 'id' }, { name: 'email', tags: ['pii=email'] }];
    expect(taggedColumns({ tags: ['pii'], columns }, ['pii'])).toEqual([
      { column: 'email', tag: 'pii=email' },
    ]);
  });
});
