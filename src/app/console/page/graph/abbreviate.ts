import { groupBy } from '../../../../model/collections.js';

/** A word with the separators after it. A long word, such as a hash, counts as several. */
const WORD = /(?:\p{Lu}?[\p{Ll}\p{N}]{1,16}|[\p{L}\p{N}]{1,16})[^\p{L}\p{N}]{0,3}|./gsu;

/**
 * Shortens names to about `length` characters, so that no two of them look alike. A name keeps the words in which it
 * first differs from each other name, even if they need more room. The remaining room goes to its end and its start.
 */
export function abbreviate(names: readonly string[], length: number): Map<string, string> {
  const all = Array.from(new Set(names), (name) => ({ name, words: name.match(WORD) ?? [] }));
  const labelled = all.map(({ name, words }) => {
    if (name.length <= length) return { name, label: name };
    const differences = all.map((other) => words.findIndex((word, at) => word !== other.words[at]));
    return { name, label: shortened(words, differences, length) };
  });
  const alike = groupBy(labelled, ({ label }) => label);
  return new Map(labelled.map(({ name, label }) => [name, alike.get(label)?.length === 1 ? label : name]));
}

function shortened(words: readonly string[], needed: readonly number[], length: number): string {
  const kept = new Set([...needed, words.length - 1]);
  const label = (): string =>
    words.map((word, at) => (kept.has(at) ? word : at === 0 || kept.has(at - 1) ? '…' : '')).join('');
  const keepIfItFits = (at: number): boolean => {
    if (kept.has(at)) return true;
    kept.add(at);
    if (label().length > length) kept.delete(at);
    return kept.has(at);
  };
  let [start, end] = [0, words.length - 1];
  for (let room = true; room && start < end;) {
    const [startFits, endFits] = [keepIfItFits(start), keepIfItFits(end - 1)];
    if (startFits) start += 1;
    if (endFits) end -= 1;
    room = startFits || endFits;
  }
  return label();
}
