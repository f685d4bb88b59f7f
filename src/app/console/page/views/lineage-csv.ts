import { lineageRows, type Row } from '../../../../model/graph/answer-rows.js';
import type { Answers } from '../../core/answers/all.js';
import { MOST_ITEMS_A_PAGE } from '../../core/walk-pages.js';
import { type Child, h } from '../ui/dom.js';

type Load = (asked: Record<string, string>) => Promise<Answers['impact']>;

/** Saves all pages of a list, with columns and without the filter, as the file that the command's `--csv` prints. */
export function csvButton(filename: string, load: Load): Child {
  const failure = h('span', { class: 'state bad small', role: 'alert', hidden: '' });
  const download = async (): Promise<void> => {
    if (button.ariaDisabled === 'true') return;
    button.ariaDisabled = 'true';
    failure.hidden = true;
    try {
      save(`${filename}.csv`, await csvOf(load));
    } catch (error) {
      failure.textContent = (error as Error).message;
      failure.hidden = false;
    }
    button.ariaDisabled = 'false';
  };
  const button = h(
    'button',
    { class: 'button', title: 'Download the whole list', click: () => void download() },
    'CSV',
  );
  return [button, failure];
}

async function csvOf(load: Load): Promise<string> {
  const pages: Answers['impact'][] = [];
  for (let next: Answers['impact']['next'] = { from: 0, unknownFrom: 0 }; next; next = pages.at(-1)?.next)
    pages.push(
      await load({
        from: String(next.from),
        unknownFrom: String(next.unknownFrom),
        columns: 'true',
        limit: String(MOST_ITEMS_A_PAGE),
      }),
    );
  const items = pages.flatMap((page) => page.items);
  const unknown = pages.flatMap((page) => page.unknown);
  return lineageRows({ items, unknown })
    .map((row) => `${row.map(cellOf).join(',')}\n`)
    .join('');
}

/**
 * A spreadsheet would run a name that starts like a formula, so such a cell gets an apostrophe. The commands' CSV
 * library is not used here, because it would bring a copy of Node's Buffer into every preview's file.
 */
function cellOf(value: Row[number]): string {
  const text = String(value ?? '').replace(/^(?=[=+\-@\t\r＝＋－＠])/, "'");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function save(filename: string, csv: string): void {
  const href = URL.createObjectURL(new Blob([csv], { type: 'text/csv' }));
  h('a', { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
