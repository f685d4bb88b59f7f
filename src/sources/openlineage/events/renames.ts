/** Works out which dataset the `previousIdentifier` of a RENAME means. */
import { joinParts, nameParts } from '../../../model/names/dataset-name.js';
import type { NamedDataset, Naming } from './naming.js';

interface Rename {
  /** The `previousIdentifier`. */
  previous: NamedDataset;
  /** The new name as the event gives it, and as the catalog has it. */
  sent: NamedDataset;
  chosen: NamedDataset;
  /** The name in the dataset's `TABLE` symlink, if it has one. */
  symlinkedTable?: string;
}

/** The old name as the catalog has it. A `previousIdentifier` has no symlinks, so it borrows those of the new name. */
export function oldNameOf(rename: Rename, naming: Naming): NamedDataset {
  const { previous, chosen } = rename;
  const name = previous.store.family === 'files' ? fromOldPath(rename) : fromOldTable(rename);
  return (name === undefined ? undefined : naming.table(chosen.ref.namespace, name)) ?? previous;
}

/**
 * Spark makes the old path from the new one, by replacing the table's name wherever it occurs. So the path may never
 * have existed, as in `sales_new.db/sales_new`, but it shows what the table was called.
 */
function fromOldPath({ previous, sent, chosen, symlinkedTable = '' }: Rename): string | undefined {
  const newTable = symlinkedTable.split(/[./]/).at(-1);
  if (!newTable || previous.ref.namespace !== sent.ref.namespace) return undefined;
  const oldTable = replacementIn(previous.spelling, sent.spelling, newTable);
  if (!oldTable) return undefined;
  if (chosen.store.family === 'database') return joinParts(nameParts(chosen.spelling).with(-1, oldTable));
  // A folder that is not named after its table does not move with it.
  const hasMoved = chosen.spelling.split('/').at(-1) === newTable;
  return hasMoved ? chosen.spelling.slice(0, -newTable.length) + oldTable : chosen.spelling;
}

/** The name that gives `result` when it replaces each `word` in `text`, if there is one. */
function replacementIn(result: string, text: string, word: string): string | undefined {
  const pieces = text.split(word);
  const start = text.indexOf(word);
  if (start < 0) return undefined;
  const length = word.length + (result.length - text.length) / (pieces.length - 1);
  const replacement = result.slice(start, start + length);
  return pieces.join(replacement) === result && !/[./]/.test(replacement) ? replacement : undefined;
}

/** Completes a short name from the new name, and then carries it over to the catalog that the symlink leads to. */
function fromOldTable({ previous, sent, chosen }: Rename): string | undefined {
  const renamed = [sent, chosen].find(({ ref }) => ref.namespace === previous.ref.namespace);
  if (!renamed || [previous, chosen].some(({ store }) => store.family !== 'database')) return undefined;
  const newParts = nameParts(renamed.spelling);
  const oldParts = withEnding(newParts, nameParts(previous.spelling));
  if (renamed === chosen) return joinParts(oldParts);

  // Two catalogs agree at most on a table's schema and name, so the rename must change nothing else.
  const chosenParts = nameParts(chosen.spelling);
  const shared = [2, 1].find((count) => areEqual(newParts.slice(-count), chosenParts.slice(-count)));
  if (!shared || !areEqual(oldParts.slice(0, -shared), newParts.slice(0, -shared))) return undefined;
  return joinParts(withEnding(chosenParts, oldParts.slice(-shared)));
}

function withEnding(parts: string[], ending: string[]): string[] {
  return [...parts.slice(0, -ending.length), ...ending];
}

function areEqual(a: string[], b: string[]): boolean {
  return joinParts(a).toLowerCase() === joinParts(b).toLowerCase();
}
