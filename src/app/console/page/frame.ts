/** What stays around every view: the navigation, the search field and the banner. */
import { here, linkTo, type ViewName } from './ui/address.js';
import { h, icon } from './ui/dom.js';
import { hasToken, isLive, keepToken } from './ui/source.js';

const TYPING_PAUSE_MS = 120;

/** The tabs, each with the views that belong to it. */
const TABS: [label: string, ...views: [ViewName, ...ViewName[]]][] = [
  ['Overview', ''],
  ['Catalog', 'search', 'subject'],
  ['Runs', 'runs', 'report'],
  ['Dead letters', 'letters', 'letter'],
];

export class Frame {
  readonly main = h('main', { tabindex: -1 });
  readonly banner = h('div', { class: 'banner', role: 'status' });
  readonly header: HTMLElement;
  private readonly tabs = TABS.filter(([, view]) => isLive || view === 'search' || view === 'runs').map(
    ([label, ...views]) => ({ views, link: h('a', { href: linkTo(views[0]) }, label) }),
  );
  private readonly field = h('input', {
    type: 'search',
    placeholder: 'Find a table or a job',
    'aria-label': 'Search',
    spellcheck: false,
    maxlength: 500,
  });
  private typing?: number;

  constructor() {
    const signOut = (): void => {
      keepToken(undefined);
      location.reload();
    };
    this.header = h(
      'header',
      'top',
      h(
        'a',
        { class: 'brand', href: linkTo('') },
        icon('logo'),
        'Tributary',
        !isLive && h('span', 'badge info', 'Preview'),
      ),
      h(
        'nav',
        {},
        this.tabs.map(({ link }) => link),
      ),
      h('div', { class: 'search', role: 'search' }, icon('search'), this.field, h('kbd', {}, '/')),
      hasToken() && h('button', { class: 'button', click: signOut }, 'Sign out'),
    );
    this.field.addEventListener('input', () => {
      clearTimeout(this.typing);
      this.typing = window.setTimeout(() => this.search(), TYPING_PAUSE_MS);
    });
    addEventListener('keydown', (event) => this.key(event));
  }

  /** Updates the frame to match the current address. */
  follow(view: string, parameters: URLSearchParams): void {
    for (const { views, link } of this.tabs)
      link.ariaCurrent = views.some((one) => one === view) ? 'page' : null;
    const isTyping = this.typing !== undefined;
    if (!isTyping) this.field.value = view === 'search' ? (parameters.get('q') ?? '') : '';
    if (view !== 'search' || document.activeElement !== this.field) this.main.focus({ preventScroll: true });
  }

  /** A search that is typed in one go makes one entry in the browser's history. */
  private search(): void {
    clearTimeout(this.typing);
    this.typing = undefined;
    const link = linkTo('search', this.field.value ? { q: this.field.value } : {});
    if (here().view === 'search') location.replace(link);
    else location.assign(link);
  }

  private key(event: KeyboardEvent): void {
    const { key, target } = event;
    const results =
      here().view === 'search' ? [...this.main.querySelectorAll<HTMLElement>('.subject a')] : [];
    const way = [this.field, ...results];
    const at = way.indexOf(target as HTMLElement);
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === '/' && !(target instanceof HTMLInputElement)) {
      this.field.focus();
      this.field.select();
    } else if (key === 'Enter' && at === 0) this.search();
    else if (key === 'ArrowDown' && at >= 0) way[at + 1]?.focus();
    else if (key === 'ArrowUp' && at > 0) way[at - 1]?.focus();
    else return;
    event.preventDefault();
  }
}
