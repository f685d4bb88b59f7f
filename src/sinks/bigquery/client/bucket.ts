import { z } from 'zod';
import { unlessExists, unlessNotFound } from '../../../clients/google/errors.js';
import { type Session, segment, Service } from '../../../clients/google/service.js';

const Located = z.object({ location: z.string() });

/** One bucket of Cloud Storage. */
export class Bucket {
  private readonly service: Service;
  private readonly path: string;

  constructor(
    session: Session,
    private readonly name: string,
  ) {
    this.service = new Service('Cloud Storage', 'https://storage.googleapis.com', session);
    this.path = `storage/v1/b/${segment(name)}`;
  }

  uriOf(object: string): string {
    return `gs://${this.name}/${object}`;
  }

  async location(): Promise<string> {
    return (await this.service.get({ path: this.path }, Located)).location;
  }

  /** An object that exists is kept: a job may be reading it, and a retention policy forbids replacing it. */
  async add(name: string, body: Buffer): Promise<void> {
    const query = { uploadType: 'media', name, ifGenerationMatch: '0' };
    const path = `upload/${this.path}/o`;
    await unlessExists(
      this.service.change({ method: 'POST', path, query, body }, z.object({ name: z.string() })),
    );
  }

  async delete(name: string): Promise<void> {
    const path = `${this.path}/o/${segment(name)}`;
    await unlessNotFound(this.service.change({ method: 'DELETE', path }, z.unknown()));
  }
}
