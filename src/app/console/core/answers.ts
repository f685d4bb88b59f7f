/**
 * Every question that the page can ask. Each function that a file in `answers` exports is the answer to the question
 * of its name. Each answer is bounded, however large the catalog.
 */
import * as catalog from './answers/catalog.js';
import * as graph from './answers/graph.js';
import * as history from './answers/history.js';
import * as letters from './answers/letters.js';
import * as lineage from './answers/lineage.js';
import * as missing from './answers/missing.js';
import * as overview from './answers/overview.js';
import * as runs from './answers/runs.js';
import * as subject from './answers/subject.js';
import type { Knowledge } from './knowledge.js';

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
