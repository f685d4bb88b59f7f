/** The public API under `/api/v1`: the questions of the commands, a page at a time. */
import type { z } from 'zod';
import { Describer } from '../../../model/graph/answer.js';
import { ask, type LineageQuestion } from '../../../model/graph/ask.js';
import { NothingNamed, UnclearQuestion } from '../../../model/graph/question.js';
import { findUnused, type Reach, type Unused } from '../../../model/graph/unused.js';
import type { Reached, Start } from '../../../model/graph/walk.js';
import { type App, HttpError, unavailable } from '../../../runtime/http-server.js';
import type { Knowledge } from '../core/knowledge.js';
import { type PageRange, type Paging, RecentSearches, WalkPages } from '../core/walk-pages.js';
import { openApiDocument } from './openapi.js';
import { ImpactParameters, TraceParameters, UnusedParameters } from './shapes.js';

export function addApi(app: App, known: Knowledge): void {
  const walks = new RecentSearches<{ starts: Start[]; pages: WalkPages<Reached> }>();
  const unusedSearches = new RecentSearches<{ reach: Reach; pages: WalkPages<Unused> }>();

  const lineage =
    (question: LineageQuestion) =>
    async ({ from, unknownFrom, limit, ...asked }: z.infer<typeof ImpactParameters>): Promise<Paging> => {
      const range = { from, unknownFrom, limit };
      const { starts, pages } = walks.get(JSON.stringify([question, asked]), range, () => {
        const walk = ask(known.graph, question, asked);
        return { starts: walk.starts, pages: new WalkPages<Reached>(walk.found) };
      });
      const { found, ...paging } = await pages.page(range);
      return { ...(await new Describer(await known.answerContext()).lineage(starts, found)), ...paging };
    };

  const unused = async ({ pattern, ...range }: z.infer<typeof UnusedParameters>): Promise<Paging> => {
    const { reach, pages } = unusedSearches.get(pattern ?? '', range, () => {
      const search = findUnused(known.graph, pattern);
      return { reach: search.reach, pages: new WalkPages<Unused>(search.found) };
    });
    const { found, ...paging } = await pages.page(range);
    return { ...(await new Describer(await known.answerContext()).unused(reach, found)), ...paging };
  };

  const route = <Asked extends PageRange>(
    name: string,
    shape: z.ZodType<Asked>,
    answer: (asked: Asked) => Promise<Paging>,
  ): void => {
    app.get(`/api/v1/${name}`, async (c) => {
      const query = c.req.query();
      const asked = parsed(shape, query);
      // An answer from half of the catalog would look like a whole one.
      if ((known.live?.reading().share ?? 1) < 1)
        throw unavailable('The console is still reading the catalog');
      const { next, ...page } = await answer(asked).catch(asHttpError);
      const onward =
        next && new URLSearchParams({ ...query, from: `${next.from}`, unknownFrom: `${next.unknownFrom}` });
      return c.json({ ...page, next: onward && `${name}?${onward.toString()}` });
    });
  };
  route('impact', ImpactParameters, lineage('impact'));
  route('trace', TraceParameters, lineage('trace'));
  route('unused', UnusedParameters, unused);
  app.get('/api/v1/openapi.json', (c) => c.json(openApiDocument()));
}

function parsed<T>(shape: z.ZodType<T>, query: Record<string, string>): T {
  const { data, error } = shape.safeParse(query);
  if (!error) return data;
  throw new HttpError(400, error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '));
}

function asHttpError(error: unknown): never {
  if (!(error instanceof UnclearQuestion)) throw error;
  throw new HttpError(error instanceof NothingNamed ? 404 : 400, error.message);
}
