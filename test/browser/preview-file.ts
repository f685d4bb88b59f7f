import { pathToFileURL } from 'node:url';
// Only the built program has the page's script.
import { oneFile } from '../../dist/app/console/one-file.js';
import { consoleOf } from '../app/console/support.js';
import { scratchFolder } from '../support/cli.js';

export const PHONE = { viewport: { width: 375, height: 667 }, isMobile: true, hasTouch: true };

/** Writes the file of `preview --html` for these events, and gives its addresses. */
export async function previewFile(events, rules?) {
  const { pipeline, reports, idOf } = await consoleOf([events], rules);
  const url = pathToFileURL(scratchFolder().save('lineage.html', await oneFile(pipeline, reports))).href;
  const pageOf = (title, parameters = {}) =>
    `${url}#/subject?${new URLSearchParams({ id: idOf(title), ...parameters })}`;
  return { url, pageOf };
}
