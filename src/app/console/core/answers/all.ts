/**
 * Every question that the page can ask. Each function that another file of this folder exports is the answer to the question
 * of its name. Each answer is bounded, however large the catalog.
 */
import * as catalog from './catalog.js';
import * as graph from './graph.js';
import * as history from './history.js';
import * as letters from './letters.js';
import * as lineage from './lineage.js';
import * as missing from './missing.js';
import * as overview from './overview.js';
import * as runs from './runs.js';
import * as subject from './subject.js';
import type { Knowledge } from '../knowledge.js';

const ALL = {
  ...catalog,
  ...graph,
  ...history,
  ...letters,
  ...lineage,
  ...missing,
  ...overview,
  ...runs,
  ...subject,
};

export type Question = keyof typeof ALL;
export type Answers = { [Q in Question]: Awaited<ReturnType<(typeof ALL)[Q]>> };

export const ANSWERS: {
  [Q in Question]: (known: Knowledge, asked: URLSearchParams) => Answers[Q] | Promise<Answers[Q]>;
} = ALL;
