import { hash } from 'node:crypto';

/** Draws that depend only on the labels, so that one part of a trial cannot shift those of another. */
export function randomFor(...labels) {
  let draws = 0;
  const fraction = () => hash('sha256', JSON.stringify([labels, draws++]), 'buffer').readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(fraction() * (most - least + 1));
  return {
    between,
    chance: (probability) => fraction() < probability,
    pick: (items) => items[between(0, items.length - 1)],
    shuffle: (items) =>
      items
        .map((item) => ({ item, rank: fraction() }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ item }) => item),
  };
}
