import { z } from 'zod';
import type { CallCounter } from '../controls/calls.js';
import type { Faults } from '../controls/faults.js';
import { CONTROL_PREFIX, CONTROL_ROUTES } from '../controls/routes.js';
import { jsonBody, NO_CONTENT, validate } from '../http/messages.js';
import type { Handler, Routes } from '../http/router.js';
import { found } from './errors.js';
import type { World } from './route.js';

export interface Controlled extends World {
  calls: CallCounter;
  faults: Faults;
}

const NamedTable = z.looseObject({ name: z.string() });
const NamedInvocation = z.looseObject({ repository: z.string() });

const post = (act: (body: unknown, world: Controlled) => void): Record<string, Handler<Controlled>> => ({
  POST(request, world) {
    act(jsonBody(request), world);
    return NO_CONTENT;
  },
});

/** Those of the Blindata stand-in, and Google's own. They need no token and suffer no faults. */
export const GOOGLE_CONTROL_ROUTES: Routes<Controlled> = {
  ...CONTROL_ROUTES,
  [`${CONTROL_PREFIX}faults`]: {
    ...CONTROL_ROUTES[`${CONTROL_PREFIX}faults`],
    DELETE(_request, { faults, troubles }) {
      faults.clear();
      troubles.clear();
      return NO_CONTENT;
    },
  },
  [`${CONTROL_PREFIX}tokens`]: {
    DELETE(_request, { identity }) {
      identity.expireTokens();
      return NO_CONTENT;
    },
  },
  [`${CONTROL_PREFIX}throttle`]: post((body, { troubles }) => troubles.throttle(body)),
  [`${CONTROL_PREFIX}deny`]: post((body, { troubles }) => troubles.deny(body)),
  [`${CONTROL_PREFIX}forbid`]: post((body, { troubles }) => troubles.forbid(body)),
  [`${CONTROL_PREFIX}unreachable`]: post((body, { troubles }) => troubles.makeUnreachable(body)),
  [`${CONTROL_PREFIX}tables`]: post((body, { cloud }) => {
    const { name, ...options } = validate(NamedTable, body);
    cloud.addTable(name, options);
  }),
  [`${CONTROL_PREFIX}invocations`]: post((body, { cloud }) => {
    const { repository: id, ...options } = validate(NamedInvocation, body);
    const repository = cloud.repositories().find((it) => it.id === id);
    found(repository, `repository ${id}`).invoke(options);
  }),
};
