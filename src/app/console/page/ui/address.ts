/** All state is in the address, as `#/view?parameters`, so links and the back button work in a file too. */
import type { Child } from './dom.js';

export type ViewName = '' | 'search' | 'subject' | 'runs' | 'report' | 'letters' | 'letter';

export interface View {
  content: Child;
  /**
   * Applies changed parameters in place, or returns false if the view must be built again. Lists follow their own
   * parameters, so a change of those alone does not call this.
   */
  update?: (parameters: URLSearchParams) => boolean;
}

export function here(): { view: string; parameters: URLSearchParams } {
  const [view = '', ...query] = location.hash.replace(/^#\/?/, '').split('?');
  return { view, parameters: new URLSearchParams(query.join('?')) };
}

export function linkTo(view: ViewName, parameters: URLSearchParams | Record<string, string> = {}): string {
  const query = new URLSearchParams(parameters).toString();
  return `#/${view}${query && '?'}${query}`;
}

function changed(change: (parameters: URLSearchParams) => void): string {
  const { view, parameters } = here();
  change(parameters);
  return linkTo(view as ViewName, parameters);
}

/** Goes to the same view with other parameters, as a step that the back button undoes. */
export function go(change: (parameters: URLSearchParams) => void): void {
  location.hash = changed(change);
}

/** Changes the parameters without adding an entry to the browser's history. */
export function remember(change: (parameters: URLSearchParams) => void): void {
  history.replaceState(history.state, '', changed(change));
}

/** The parameters of the view itself. Those of its lists, such as `columns.from`, have a dot in their names. */
export function withoutLists(parameters: URLSearchParams): URLSearchParams {
  return new URLSearchParams([...parameters].filter(([name]) => !name.includes('.')));
}

export function setTitle(title: string): void {
  document.title = `${title} · Tributary`;
}
