import { buffer } from 'node:stream/consumers';
import { Busboy } from '@fastify/busboy';
import { HttpError } from './errors.js';
import { requireContentType, type Request } from './messages.js';

export async function filePart(request: Request, partName: string): Promise<Buffer> {
  requireContentType(request, 'multipart/form-data');
  const file = await findFile(request, partName).catch(() => {
    throw new HttpError(400, 'The multipart body is malformed');
  });
  if (!file) throw new HttpError(400, `The body has no file part named '${partName}'`);
  return file;
}

function findFile({ headers, body }: Request, partName: string): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    let wanted: Promise<Buffer> | undefined;
    new Busboy({ headers: { 'content-type': headers['content-type'] ?? '' } })
      .on('file', (name, stream) => {
        // The parser only finishes once every part has been read, wanted or not.
        const content = buffer(stream);
        content.catch(reject);
        if (name === partName) wanted ??= content;
      })
      .on('error', reject)
      .on('finish', () => resolve(wanted))
      .end(body);
  });
}
