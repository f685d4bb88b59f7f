/** kafkajs drops the broker's reason for refusing to create a topic, which names the setting that a policy forbids. */
import { internal } from '../protocol/internals.js';

interface Response {
  parse: (decoded: { topicErrors: { topic: string; errorMessage?: string | null }[] }) => Promise<unknown>;
}

for (const version of [1, 2, 3]) {
  const response = internal<Response>(`protocol/requests/createTopics/v${version}/response`);
  const { parse } = response;
  response.parse = async (decoded) => {
    try {
      return await parse(decoded);
    } catch (error) {
      for (const refusal of (error as AggregateError).errors as (Error & { topic: string })[]) {
        const reason = decoded.topicErrors.find(({ topic }) => topic === refusal.topic)?.errorMessage;
        if (reason) refusal.message = `${refusal.message}: ${reason}`;
      }
      throw error;
    }
  };
}
