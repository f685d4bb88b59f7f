import { keptJson } from '../../../model/kept-json.js';

export interface Listed {
  uuid: string;
  schema: string;
  name: string;
  isOurs: boolean;
}

type Row = [uuid: string, schema: string, name: string, isOurs: boolean];

/** The entities of a System by their name, in any case, and by their subjects. */
export class Namesakes {
  /** Most names have one entity, which as text takes a third of the memory that a map by uuid would. */
  private readonly byName = new Map<string, string | Map<string, Listed>>();
  private readonly bySubject = new Map<string, string>();

  of(name: string): Listed[] {
    return [...this.byUuid(name).values()];
  }

  /** The uuid of an entity that stands for the subject, whatever its name. */
  standingFor(subject: string): string | undefined {
    return this.bySubject.get(subject);
  }

  add(listed: Listed, subjects: readonly string[] = []): void {
    const { uuid, schema, name, isOurs } = listed;
    for (const subject of subjects) this.bySubject.set(subject, uuid);
    const all = this.byUuid(name).set(uuid, listed);
    this.byName.set(
      name.toLowerCase(),
      all.size > 1 ? all : keptJson([uuid, schema, name, isOurs] satisfies Row),
    );
  }

  delete(name: string, uuid: string): void {
    const all = this.byUuid(name);
    if (all.delete(uuid)) this.byName.set(name.toLowerCase(), all);
  }

  private byUuid(anyCase: string): Map<string, Listed> {
    const kept = this.byName.get(anyCase.toLowerCase()) ?? new Map<string, Listed>();
    if (typeof kept !== 'string') return kept;
    const [uuid, schema, name, isOurs] = JSON.parse(kept) as Row;
    return new Map([[uuid, { uuid, schema, name, isOurs }]]);
  }
}
