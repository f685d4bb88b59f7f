/** The only way in which the page is built. Text becomes text nodes, and never markup. */

export type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;

export function nodesOf(child: Child): (Node | string)[] {
  return Array.isArray(child) ? child.flatMap(nodesOf) : child ? [child] : [];
}

function filled<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/** A function among the attributes listens for the event of that name. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes | string = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return filled(
    document.createElement(tag),
    typeof attributes === 'string' ? { class: attributes } : attributes,
    children,
  );
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** Replaces the content. If an element in it had the focus, its replacement gets the focus. */
export function refill(parent: Element, content: Child): void {
  const active = document.activeElement;
  const hadFocus = active instanceof Element && active !== parent && parent.contains(active);
  parent.replaceChildren(...nodesOf(content));
  if (!hadFocus) return;
  const successor = parent.contains(active) ? (active as HTMLElement) : findByKey(parent, keyOf(active));
  (successor ?? parent.closest<HTMLElement>('[tabindex]'))?.focus({ preventScroll: true });
}

/** What identifies a control or link when the page is built again. */
export function keyOf(element: Element | null): string | undefined {
  return element?.getAttribute('data-key') ?? element?.getAttribute('href') ?? undefined;
}

export function findByKey(parent: Element, key: string | undefined): HTMLElement | undefined {
  return [...parent.querySelectorAll<HTMLElement>('[data-key], [href]')].find((one) => keyOf(one) === key);
}

const ICONS = {
  logo: 'M3 5c7 0 5 7 12 7M3 19c7 0 5-7 12-7M3 12h18',
  dataset: 'M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM4 10h16M10 10v10',
  job: 'M8 5.5v13l10.5-6.5z',
  check: 'M12 3l7.5 3v5.5c0 4.5-3 7.5-7.5 9.5-4.5-2-7.5-5-7.5-9.5V6z',
  unknown: 'M8 8.5a4 4 0 1 1 6 3.5c-1.3 .8-2 1.5-2 3M12 19.5v.1',
  search: 'M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l4.5 4.5',
  down: 'M6 9l6 6 6-6',
  plus: 'M12 5v14M5 12h14',
  minus: 'M5 12h14',
  fit: 'M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5',
  close: 'M6 6l12 12M18 6L6 18',
};

export function icon(name: keyof typeof ICONS): SVGElement {
  return svg(
    'svg',
    { class: `icon icon-${name}`, viewBox: '0 0 24 24', 'aria-hidden': true },
    svg('path', { d: ICONS[name] }),
  );
}
