export type Operation = 'Read' | 'Write' | 'Describe' | 'DescribeConfigs' | 'Create';

/** The protocol's name for an error, such as `NOT_LEADER_FOR_PARTITION`, however kafkajs has wrapped it. */
export function errorTypeOf(error: unknown): string | undefined {
  return error instanceof Error ? ((error as { type?: string }).type ?? errorTypeOf(error.cause)) : undefined;
}

/** The message that names the ACLs which a client lacks. */
export function denial(operation: Operation, resource: 'topic' | 'group', names: readonly string[]): string {
  const lacking = names.map((name) => `${operation} on ${resource} ${name}`);
  return `Kafka's ACLs do not allow ${lacking.join(', ')}`;
}
