import type { Graph } from '../../core/graph.js';
import { go, here, withoutLists } from '../ui/address.js';
import { type Child, h, icon, refill } from '../ui/dom.js';
import { statedBy } from '../ui/parts.js';
import { Region } from '../ui/region.js';
import { ask } from '../ui/source.js';
import { draw, type Inspected } from './drawing.js';
import { type Layout, layOut, stubId } from './layout.js';
import { legendOf } from './legend.js';
import { Viewport } from './viewport.js';

/** The graph around one subject, with its controls. All its state is in the address. */
export class GraphCard {
  readonly element: HTMLElement;
  private readonly viewport = new Viewport();
  private readonly title = h('h2');
  private readonly tools = h('div', 'tools');
  private readonly legend = h('footer', 'legend');
  private readonly inspector = h('aside', { class: 'inspector', hidden: '', 'aria-live': 'polite' });
  private drawn?: { graph: Graph; layout: Layout };
  /** The node that the user last acted on. It keeps its place on the screen when the layout changes. */
  private anchor: string;

  constructor(private readonly id: string) {
    this.anchor = id;
    const region = new Region(
      () => ask('graph', withoutLists(here().parameters)),
      (graph) => this.show(graph),
      ['column', 'more', 'open', 'rows', 'indirect'],
    );
    this.element = h(
      'section',
      { class: 'card graph', 'aria-label': 'Lineage' },
      h('header', {}, this.title, this.tools),
      h('div', 'canvas', this.zoomButtons(), this.viewport.element, region.element, this.inspector),
      this.legend,
    );
    this.element.addEventListener('keydown', ({ key }) => key === 'Escape' && this.escape());
  }

  /** Scrolls to the graph, and takes the keyboard there too. */
  reveal(): void {
    this.element.scrollIntoView({ block: 'nearest' });
    if (!this.element.contains(document.activeElement)) this.viewport.element.focus({ preventScroll: true });
  }

  private show(graph: Graph): undefined {
    const { column } = graph;
    const [before, layout] = [this.drawn, layOut(graph)];
    this.drawn = { graph, layout };
    this.inspect();
    refill(this.title, column === undefined ? 'Lineage' : ['Lineage of ', h('code', {}, column)]);
    refill(this.tools, this.toolsFor(graph));
    refill(this.legend, legendOf(graph));
    refill(
      this.viewport.stage,
      draw(graph, layout, {
        focus: this.id,
        toggle: (id) => this.toggle(graph, id),
        showMore: (direction, id) => this.change(id, (all) => all.append('more', stubId(direction, id))),
        showMoreRows: (id) => this.change(id, (all) => all.append('rows', id)),
        inspect: (edge, line) => this.inspect(edge, line),
      }),
    );

    this.viewport.makeRoom(layout);
    const isNew = !before || before.graph.column !== column;
    const isKept = [before?.graph, graph].every((one) => one?.nodes.some(({ id }) => id === this.anchor));
    if (isNew || !isKept || this.viewport.holds(layout))
      this.viewport.fit(layout, layout.rowBoxOf(this.id, column));
    else this.viewport.hold(before.layout.boxOf(this.anchor), layout.boxOf(this.anchor));
    this.element.toggleAttribute('data-linked', column !== undefined);
    if (before && isNew) this.reveal();
  }

  private change(anchor: string, change: (parameters: URLSearchParams) => void): void {
    this.anchor = anchor;
    go(change);
  }

  private toggle({ nodes }: Graph, toggled: string): void {
    this.change(toggled, (all) => {
      all.delete('open');
      for (const { id, isOpen } of nodes) if (isOpen !== (id === toggled)) all.append('open', id);
    });
  }

  private toolsFor({ nodes, column, hasIndirect }: Graph): Child {
    const tables = nodes.filter(({ columnCount }) => columnCount > 0);
    const areOpen = tables.every(({ isOpen }) => isOpen);
    const flip = (): void =>
      this.change(this.id, (all) => (areOpen ? all.delete('open') : all.set('open', 'all')));
    const withIndirect = here().parameters.get('indirect') !== 'no';
    const flipIndirect = (): void =>
      this.change(this.id, (all) => (withIndirect ? all.set('indirect', 'no') : all.delete('indirect')));
    const stopTracing = (): void =>
      this.change(this.id, (all) => {
        for (const name of ['column', 'more', 'rows', 'up.from', 'down.from']) all.delete(name);
      });
    const button = (label: string, click: () => void, isPressed?: boolean): Child =>
      h('button', { class: 'button', 'data-key': label, 'aria-pressed': isPressed, click }, label);
    return [
      column !== undefined && button('Whole table', stopTracing),
      hasIndirect && button('Filters and joins', flipIndirect, withIndirect),
      tables.length > 0 && button('All columns', flip, areOpen),
    ];
  }

  private zoomButtons(): Child {
    const button = (label: string, picture: Child, click: () => void): Child =>
      h('button', { class: 'button square', 'aria-label': label, title: label, click }, picture);
    return h(
      'div',
      'tools zoom',
      button('Zoom out', icon('minus'), () => this.viewport.zoom(0.8)),
      button('Zoom in', icon('plus'), () => this.viewport.zoom(1.25)),
      button('Fit', icon('fit'), () => this.drawn && this.viewport.fit(this.drawn.layout)),
    );
  }

  /** Closes the details of an edge. If none are open, it skips the rest of the graph's many tab stops. */
  private escape(): void {
    if (this.inspector.hidden) this.legend.querySelector('button')?.focus();
    else this.inspect();
  }

  private inspect(edge?: Inspected, line?: Element): void {
    this.viewport.stage.querySelector('.chosen')?.classList.remove('chosen');
    line?.classList.add('chosen');
    this.inspector.hidden = !edge;
    refill(
      this.inspector,
      edge && [
        h(
          'button',
          { class: 'button square', 'aria-label': 'Close', click: () => this.inspect() },
          icon('close'),
        ),
        h(
          'div',
          'line',
          h('h3', {}, `${edge.from} → ${edge.to}`),
          edge.transformations?.map((one) => h('span', 'code plain', one)),
        ),
        edge.statedBy.map((stated) => statedBy(stated)),
      ],
    );
  }
}
