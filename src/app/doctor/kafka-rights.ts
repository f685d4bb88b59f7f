import { denial, type Operation } from '../../clients/kafka/acl.js';
import type { Inspector } from '../../clients/kafka/inspector.js';
import type { Access } from '../../engine/access.js';
import { groupBy, sortBy } from '../../model/collections.js';
import { failed, type Finding, ok, skipped, warning } from '../../runtime/finding.js';
import type { SeenTopic } from './topic-rules.js';

export const ASK_ADMINISTRATOR = "Ask the cluster's administrator for what `tributary topics --print` lists.";

export function* checkTopicRights(topics: SeenTopic[], { acls, sourceTopics }: Access): Generator<Finding> {
  const check = 'rights on topics';
  const lacking = sortBy(topics, ({ name }) => name).flatMap(({ name, presence, allowed, settings }) => {
    const needed = acls.find((acl) => acl.resource === 'topic' && acl.name === name)?.operations ?? [];
    const isLacking = (operation: Operation): boolean => {
      if (presence === 'hidden') return operation === 'Describe';
      if (operation === 'DescribeConfigs' && presence === 'present') return !settings;
      // The right to create may also be one on the cluster, so it is rehearsed instead.
      return operation !== 'Create' && allowed?.includes(operation) === false;
    };
    return needed.filter(isLacking).map((operation) => ({ operation, name }));
  });
  const isForReplay = ({ operation, name }: (typeof lacking)[number]): boolean =>
    operation === 'DescribeConfigs' && sourceTopics.includes(name);

  for (const alike of groupBy(lacking, (one) => `${one.operation} ${isForReplay(one)}`).values()) {
    const [first] = alike;
    const names = alike.map(({ name }) => name);
    const message = denial(first.operation, 'topic', names);
    yield isForReplay(first)
      ? warning(check, `${message}, which a replay needs`, ASK_ADMINISTRATOR)
      : failed(check, message, ASK_ADMINISTRATOR);
  }
  const untold = topics
    .filter(({ presence, allowed }) => presence !== 'hidden' && !allowed)
    .map(({ name }) => name);
  if (untold.length > 0) yield skipped(check, `The broker does not tell those on ${untold.join(', ')}`);
  else if (lacking.length === 0) yield ok(check, 'All that are needed are granted');
}

export async function checkGroupRights(
  inspector: Inspector,
  broker: string,
  { groups }: Access,
): Promise<Finding> {
  const mayRead = await Promise.all(groups.map((group) => inspector.mayReadGroup(broker, group)));
  const denied = groups.filter((_, index) => !mayRead[index]);
  return denied.length > 0
    ? failed('rights on groups', denial('Read', 'group', denied), ASK_ADMINISTRATOR)
    : ok('rights on groups', `All ${groups.length} consumer groups may be joined`);
}
