/** Gives the Blindata sink the tenant in memory instead of its HTTP client, with the conflicts that a server reports. */
import pLimit from 'p-limit';
import { Outage } from '../../../src/runtime/errors.js';
import { FILTERS, Refusal } from '../../../src/sinks/blindata/client/blindata.js';
import { BlindataClient } from '../../../src/sinks/blindata/client/client.js';
import { hostNamed } from './host.js';

/** What no two objects of a collection may share. */
const UNIQUE = { systems: FILTERS.named, entities: FILTERS.member, routines: FILTERS.member };

BlindataClient.prototype.for = function ({ signal }) {
  const host = hostNamed(this.settings.user);
  const { world } = host;
  this.limit ??= pLimit(this.settings.concurrency);
  const call = (name, effect, detail?) =>
    this.limit(() => {
      signal.throwIfAborted();
      return host.call({ service: 'Blindata', name, detail }, effect).catch((cause) => {
        throw cause instanceof Refusal ? cause : new Outage('Blindata cannot be used', { cause });
      });
    });

  const collectionOf = (kind) => ({
    async *list(filter) {
      yield* await call(`list ${kind}`, () => world.tenant[kind].find(filter));
    },
    get: (uuid) => call(`get ${kind}`, () => world.tenant[kind].get(uuid)),
    create(draft) {
      const create = () => {
        if (UNIQUE[kind] && world.tenant[kind].find(UNIQUE[kind](draft)).length > 0)
          throw new Refusal(409, `${draft.name} exists`);
        return world.tenant[kind].create(draft);
      };
      return call(`create ${kind}`, create, draft.name);
    },
    replace(object) {
      const replace = () => {
        if (!world.tenant[kind].objects.has(object.uuid)) throw new Refusal(404, `${object.name} is gone`);
        return world.tenant[kind].replace(object);
      };
      return call(`replace ${kind}`, replace, object.name);
    },
    remove(uuid) {
      const { name, startedAt } = world.tenant[kind].objects.get(uuid) ?? {};
      return call(`remove ${kind}`, () => world.tenant[kind].remove(uuid), name ?? startedAt ?? uuid);
    },
  });
  const methodOf =
    (name) =>
    (...args) =>
      call(name, () => world.tenant[name](...args), name === 'checksOn' ? undefined : summaryOf(args.at(-1)));

  return new Proxy(world.tenant, {
    get: (tenant, name) =>
      tenant[name] && (typeof tenant[name] === 'function' ? methodOf(name) : collectionOf(name)),
  });
};

function summaryOf(rows) {
  return [rows]
    .flat()
    .map(({ name, code, startedAt, metric }) => (startedAt ? `${code} ${startedAt} ${metric}` : name))
    .join(', ');
}
