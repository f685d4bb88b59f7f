import { here, linkTo, setTitle, type View, type ViewName, withoutLists } from './ui/address.js';
import { h, nodesOf } from './ui/dom.js';
import { Frame } from './frame.js';
import { heading } from './ui/parts.js';
import { Region } from './ui/region.js';
import { ScrollRestorer } from './ui/scroll.js';
import { ask, isLive, NotSignedIn } from './ui/source.js';
import { lettersView, letterView } from './views/letters.js';
import { overviewView } from './views/overview.js';
import { reportView } from './views/report.js';
import { runsView } from './views/runs.js';
import { searchView } from './views/search.js';
import { signInForm } from './views/sign-in.js';
import { subjectView } from './views/subject.js';

const REFRESH_MS = 3000;

const VIEWS: Record<ViewName, (parameters: URLSearchParams) => View> = {
  '': overviewView,
  search: searchView,
  subject: subjectView,
  runs: runsView,
  report: reportView,
  letters: lettersView,
  letter: letterView,
};

function lostView(): View {
  setTitle('No such page');
  return { content: heading('There is no such page', h('a', { href: linkTo('') }, 'Go to the start')) };
}

function route(frame: Frame): void {
  const scroll = new ScrollRestorer(frame.main);
  let current: { name: string; view: View; query: string } | undefined;
  const follow = (): void => {
    const { view, parameters } = here();
    // A preview's file has no pipeline and so no overview. It opens on the search instead.
    const name = view || (isLive ? '' : 'search');
    const query = withoutLists(parameters).toString();
    scroll.save();
    if (current?.name === name && (current.query === query || current.view.update?.(parameters))) {
      if (name === 'search' && current.query !== query) frame.follow(name, parameters);
      current.query = query;
      Region.followAddress();
      void scroll.restore(false);
      return;
    }
    Region.abandonAll();
    const build = Object.hasOwn(VIEWS, name) ? VIEWS[name as ViewName] : lostView;
    current = { name, query, view: build(parameters) };
    frame.main.replaceChildren(...nodesOf(current.view.content));
    frame.follow(name, parameters);
    void scroll.restore(true);
  };
  addEventListener('hashchange', follow);
  follow();
}

/** Refreshes the page while it is visible, and shows a banner when that fails. */
async function watch({ banner }: Frame): Promise<void> {
  for (;;) {
    if (!document.hidden) {
      const text = await notice();
      if (banner.textContent !== text) banner.textContent = text;
      Region.refreshAll();
    }
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  }
}

async function notice(): Promise<string> {
  try {
    const { share, trouble } = await ask('state');
    if (trouble) return `What is shown may be out of date. ${trouble}`;
    return share < 1
      ? `Still reading the catalog (${Math.floor(share * 100)}%), so tables may be missing.`
      : '';
  } catch (error) {
    if (error instanceof NotSignedIn) location.reload();
    return (error as Error).message;
  }
}

function start(): void {
  const frame = new Frame();
  document.body.replaceChildren(frame.header, frame.banner, frame.main);
  route(frame);
  if (isLive) void watch(frame);
}

ask('state').then(start, (error) =>
  error instanceof NotSignedIn ? document.body.replaceChildren(signInForm(start)) : start(),
);
