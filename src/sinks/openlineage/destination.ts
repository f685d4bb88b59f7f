import type {
  Destination,
  ExportBatch,
  ExportedActivity,
  Rejection,
} from '../../engine/export/destination.js';
import type { Site } from '../../engine/plugin.js';
import { refLabel } from '../../model/ref.js';
import type { Finding } from '../../runtime/finding.js';
import type { Task } from '../../runtime/waiting.js';
import { eventsOf, type Transport } from './events.js';
import { FileTransport } from './file.js';
import { HttpTransport } from './http.js';
import { RepeatLimiter } from './repeat-limiter.js';
import { type OpenLineageDestinationSettings, styleOf } from './settings.js';
import { TopicTransport } from './topic.js';

export class OpenLineageDestination implements Destination {
  readonly batching = { seconds: 0.5, rows: 20_000 };
  readonly wantsEnds = true;
  private readonly transport: Transport;
  private readonly repeats: RepeatLimiter;

  constructor(
    private readonly settings: OpenLineageDestinationSettings,
    { kafka }: Pick<Site, 'kafka'>,
    private readonly producer: string,
  ) {
    const { url, topic, file = '' } = settings;
    this.repeats = new RepeatLimiter(settings.repeatMinutes);
    if (url) this.transport = new HttpTransport({ ...settings, url });
    else this.transport = topic ? new TopicTransport(topic, kafka) : new FileTransport(file);
  }

  async write(batch: ExportBatch, task: Task): Promise<Rejection[]> {
    const rejections: Rejection[] = [];
    for (const events of eventsOf(batch, styleOf(this.settings), this.producer)) {
      for (const { event, ...why } of events.length > 0 ? await this.transport.send(events, task) : []) {
        const subject = `${event.about.type} ${refLabel(event.about)}`;
        const content = JSON.stringify(event.json);
        rejections.push(...event.ids.map((id) => ({ id, subject, content, ...why })));
      }
    }
    for (const { ref, entity } of batch.subjects) this.repeats.noteSent({ ref, ...entity?.activity });
    return rejections;
  }

  /** Marquez and DataHub erase the lineage that a job's event lacks, so a run cannot be sent without it. */
  needsSubjectAgain(activity: ExportedActivity): boolean {
    return this.repeats.isDue(activity);
  }

  async check(task: Task): Promise<Finding[]> {
    return [await this.transport.check(task)];
  }

  onAssigned(): void {
    this.repeats.clear();
    this.transport.onAssigned?.();
  }

  async close(): Promise<void> {
    await this.transport.close?.();
  }
}
