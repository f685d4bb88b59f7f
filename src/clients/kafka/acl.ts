export type Operation = 'Read' | 'Write' | 'Describe' | 'DescribeConfigs' | 'Create';

/** Operations to allow on one resource, which is named literally. */
export interface Acl {
  resource: 'topic' | 'group';
  name: string;
  operations: Operation[];
}

export function denial(operation: Operation, resource: Acl['resource'], names: readonly string[]): string {
  const lacking = names.map((name) => `${operation} on ${resource} ${name}`);
  return `Kafka's ACLs do not allow ${lacking.join(', ')}`;
}
