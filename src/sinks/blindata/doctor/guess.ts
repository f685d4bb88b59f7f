/** Guesses what a route or a name that an instance lacks is called there. No guess is better than a wrong one. */
import { distance } from 'fastest-levenshtein';
import { FILLERS, gistOf, IN_PATHS, wordsOf } from './words.js';

export interface Candidate {
  path: string;
  isDeprecated: boolean;
  /** The share of the expected properties that its objects have, if the document describes them. */
  fit?: number;
}

const LEAST_SCORE = 0.55;
/** Of each kind of evidence where there are two, so that either alone suffices only if it is all but perfect. */
const WEIGHT = 0.6;

/** The words for related objects, which a path may hold without being about something else. */
const KIN: Partial<Record<string, string[]>> = {
  entity: ['system'],
  field: ['entity'],
  bucket: ['flow'],
  statement: ['flow', 'bucket'],
  check: ['suite'],
  result: ['check'],
};

const meaningOf = (word: string): string => IN_PATHS.get(word) ?? word;
const tellingWords = (text: string): string[] => wordsOf(text).filter((word) => !FILLERS.has(word));

/** The word for the objects of a collection: `flow` for `/api/v1/dataflows`. */
export function nounOf(path: string): string {
  return meaningOf(tellingWords(path).at(-1) ?? '');
}

/**
 * The likeliest of the candidates, by its words and by its objects. For a bulk route, `nouns` has the words
 * for what it writes, of which the path must hold one.
 */
export function guessRoute(
  ours: string,
  candidates: readonly Candidate[],
  nouns?: string[],
): string | undefined {
  const scored = candidates.map((candidate) => {
    const { path, fit } = candidate;
    const likeness = likenessOf(ours, path, nouns);
    const score = fit === undefined ? likeness : (likeness + fit) * WEIGHT;
    return { ...candidate, score: Math.round(score * 100) / 100 };
  });
  const versionOf = (path: string): number => Number(/\/v(\d+)/.exec(path)?.[1] ?? 0);
  const [best] = scored
    .filter(({ score }) => score >= LEAST_SCORE)
    .sort(
      (a, b) =>
        b.score - a.score ||
        Number(a.isDeprecated) - Number(b.isDeprecated) ||
        versionOf(b.path) - versionOf(a.path) ||
        distance(ours, a.path) - distance(ours, b.path),
    );
  return best?.path;
}

/** From 0 to 1. */
function likenessOf(ours: string, theirs: string, nouns: string[] | undefined): number {
  const [ourWords, theirWords] = [tellingWords(ours), tellingWords(theirs)];
  const [wanted, found] = [new Set(ourWords.map(meaningOf)), new Set(theirWords.map(meaningOf))];
  const isAboutIt = nouns
    ? found.has('upload') && nouns.some((noun) => found.has(noun))
    : nounOf(theirs) === nounOf(ours);
  if (!isAboutIt) return 0;

  const kin = nouns ?? KIN[nounOf(ours)] ?? [];
  const isForeign = (word: string): boolean => !wanted.has(word) && !kin.includes(word);
  const foreign = [...found].filter(isForeign).length;
  const missing = [...wanted].filter((word) => !found.has(word)).length;
  const lastSegment = tellingWords(theirs.slice(theirs.lastIndexOf('/'))).map(meaningOf);
  const doubts = [
    theirWords.some((word) => !ourWords.includes(word) && wanted.has(meaningOf(word))) ? 0.15 : 0,
    0.1 * (foreign + missing),
    // `logicalfields` are other fields, and `policies/results` other results.
    lastSegment.some(isForeign) ? 0.4 : 0,
    foreign > 0 && missing > 0 ? 0.3 : 0,
  ];
  return Math.max(
    0,
    doubts.reduce((rest, doubt) => rest - doubt, 1),
  );
}

/** The one of `theirs` that means what `ours` does, in an object that `noun` names. */
export function guessName(ours: string, theirs: readonly string[], noun: string): string | undefined {
  const gist = gistOf(ours, [noun]);
  // A reference may do without its `Uuid`, and a name may gain a `Name`. But `systemName` is no `systemUuid`.
  const readings = [
    gist,
    gist.includes('uuid') ? gist.filter((word) => word !== 'uuid') : [...gist, 'name'].sort(),
  ];
  for (const reading of readings) {
    const [best] = theirs
      .filter((name) => gistOf(name, [noun]).join() === reading.join())
      .sort((a, b) => distance(ours, a) - distance(ours, b));
    if (best) return best;
  }
  return undefined;
}
