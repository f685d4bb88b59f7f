import { Kafka } from '../../clients/kafka/kafka.js';
import { Redis } from '../../clients/redis/redis.js';
import type { DeadLetter } from '../../engine/records.js';
import { pendingDeadLetters } from '../../engine/retry/retrier.js';
import { accountOf, type Problem } from '../../engine/problem.js';
import { problemsInRedis, problemsOf } from '../../engine/monitor/problems.js';
import { openTopics } from '../../engine/topics.js';
import { failed, type Finding, ok, skipped, warning } from '../../runtime/finding.js';
import type { Task } from '../../runtime/waiting.js';
import type { Config } from '../config/load.js';

const CHECK = 'stages';
const MOST_LISTED = 20;

/** What the running processes meet, which may differ from what the doctor meets with its own settings. */
export async function checkPipeline(config: Config, task: Task): Promise<Finding[]> {
  // Why Redis or Kafka cannot be used from here is told in their own areas.
  const redis = await Redis.open(config.redis, config.kafka.prefix).catch(() => undefined);
  if (!redis) return [skipped(CHECK, 'It needs Redis')];
  const kafka = await Kafka.connect(config.kafka, task.log).catch(() => undefined);
  try {
    const readOnly = { ...config, kafka: { ...config.kafka, createTopics: false } };
    const topics = kafka && (await openTopics(kafka, readOnly, task.log).catch(() => undefined));
    if (!kafka || !topics) {
      const told = await problemsInRedis(redis).catch(() => []);
      return [...findingsOf(told), skipped(CHECK, 'It needs all the topics')];
    }
    const letters: DeadLetter[] = [];
    for await (const { letter } of pendingDeadLetters({ topics }, {})) letters.push(letter);
    const problems = await problemsOf({ config, kafka, topics, redis }, letters);
    if (problems.length === 0) return [ok(CHECK, 'None is held up, and no object is set aside')];
    return findingsOf(problems);
  } finally {
    redis.close();
    await kafka?.close();
  }
}

function findingsOf(problems: readonly Problem[]): Finding[] {
  const findings = problems.slice(0, MOST_LISTED).map(findingOf);
  const more = problems.length - MOST_LISTED;
  if (more > 0)
    findings.push(warning('further problems', `There are ${more} more`, 'Run: tributary status --json'));
  return findings;
}

/** Only what holds up a running stage fails the doctor, which is also run before the first start. */
function findingOf(problem: Problem): Finding {
  const { kind, subject, since, remedy } = problem;
  if (since === undefined) return skipped(CHECK, `${subject} could not be asked: ${problem.message}`);
  return (kind === 'OUTAGE' || kind === 'STUCK' ? failed : warning)(subject, accountOf(problem), remedy);
}
