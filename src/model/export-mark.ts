/** The `producer` of the events that Tributary exports. A deployment that reads such an event knows who sent it. */
const PRODUCER = 'pkg:npm/tributary-lineage@';

/** The URL of the package, with the deployment as a qualifier. */
export function producerOf(version: string, deployment: string): string {
  return `${PRODUCER}${version}?deployment=${deployment}`;
}

/** The deployment that exported the event, if one did. */
export function exporterOf({ producer }: { producer?: unknown }): string | undefined {
  const isExported = typeof producer === 'string' && producer.startsWith(PRODUCER);
  return isExported ? /\?deployment=([\w-]+)$/.exec(producer)?.[1] : undefined;
}
