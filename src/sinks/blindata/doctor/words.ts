/** Reduces paths and names to their meaning, so that two spellings of one thing come out the same. */

/** The first of each row stands for the others. */
function canonical(rows: string[]): Map<string, string> {
  return new Map(
    rows.flatMap((row) => {
      const words = row.split(' ');
      return words.map((word) => [word, words[0] ?? word] as const);
    }),
  );
}

export const IN_PATHS = canonical([
  'system datasource',
  'entity table dataset asset',
  'field column attribute',
  'routine procedure function script',
  'flow lineage edge',
  'bucket group folder collection',
  'statement query',
  'suite',
  'check rule indicator kqi test',
  'result measurement measure outcome',
  'quality dq',
  'parser analyzer parsing',
  'upload import bulk batch csv',
  'physical',
]);
/** They say nothing of which object a path is about. */
export const FILLERS = new Set([
  'api',
  'rest',
  'public',
  'data',
  'catalog',
  'metadata',
  'object',
  'sql',
  'stored',
]);

const IN_NAMES = canonical([
  'uuid id',
  'from source src origin upstream',
  'to target destination dest dst downstream',
  'entity table',
  'field column',
  'text definition body sql script query content ddl',
  'type kind',
  'scope namespace context',
  'strategy mode level',
  'created inserted added',
  'updated modified changed',
  'discarded skipped rejected failed ignored',
  'error failure',
]);
const NAME_FILLERS = [
  'physical',
  'data',
  'quality',
  'row',
  'record',
  'count',
  'num',
  'generation',
  'creation',
];

const KNOWN = [
  ...IN_PATHS.keys(),
  ...FILLERS,
  ...IN_NAMES.keys(),
  ...NAME_FILLERS,
  'name',
  'code',
  'schema',
].sort((a, b) => b.length - a.length);

function singular(word: string): string {
  return word.replace(/ies$/, 'y').replace(/(?<!s)s$/, '');
}

/** Blindata runs words together, as in `physicalentities`. Gives nothing unless all of them are known. */
function segmented(text: string): string[] | undefined {
  if (text === '') return [];
  for (const word of KNOWN) {
    const rest = text.startsWith(word) && segmented(text.slice(word.length));
    if (rest) return [word, ...rest];
  }
  return undefined;
}

const LONGEST_COMPOUND = 40;

/** In lower case and singular, with no version number. */
export function wordsOf(text: string): string[] {
  return text
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter((word) => word !== '' && !/^v?\d+(?:(?:alpha|beta)\d*)?$/.test(word))
    .map(singular)
    .flatMap((word) => (word.length <= LONGEST_COMPOUND && segmented(word)) || word);
}

/** What is left of the name of a property or a filter without the words that its owner's path implies. */
export function gistOf(name: string, implied: readonly string[]): string[] {
  const words = wordsOf(name.replace(/source[_-]?code/i, 'Text').replace(/query[_-]?(?=bucket)/i, '')).map(
    (word) => IN_NAMES.get(word) ?? word,
  );
  const telling = words.filter((word) => !NAME_FILLERS.includes(word) && !implied.includes(word));
  return [...new Set(telling)].sort();
}
