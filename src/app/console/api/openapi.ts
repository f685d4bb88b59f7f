import { z } from 'zod';
import { VERSION } from '../../../runtime/version.js';
import { ROUTES } from './shapes.js';

const ERRORS = {
  400: 'A parameter is wrong, or the name fits several tables.',
  401: 'The token is missing or wrong.',
  404: 'There is no such table or column.',
  503: 'The console is still reading the catalog, or cannot reach Kafka.',
};

export function openApiDocument(): object {
  const json = (schema: object): object => ({ 'application/json': { schema } });
  const schemaOf = (shape: z.ZodType): z.core.JSONSchema.BaseSchema => ({
    ...z.toJSONSchema(shape),
    $schema: undefined,
  });
  const errors = Object.entries(ERRORS).map(([status, description]): [string, object] => [
    status,
    { description, content: json(schemaOf(z.object({ error: z.string() }))) },
  ]);

  const paths = Object.entries(ROUTES).map(([name, { summary, parameters, reply }]): [string, object] => {
    const get = {
      operationId: name,
      summary,
      parameters: Object.entries<z.ZodType>(parameters.shape).map(([parameter, shape]) => {
        const { description, ...schema } = schemaOf(shape);
        return {
          name: parameter,
          in: 'query',
          required: !shape.safeParse(undefined).success,
          description,
          schema,
        };
      }),
      responses: {
        200: { description: 'One page of the answer.', content: json(schemaOf(reply)) },
        ...Object.fromEntries(errors),
      },
    };
    return [`/${name}`, { get }];
  });
  return {
    openapi: '3.1.0',
    info: {
      title: 'Tributary',
      version: VERSION,
      description: 'Questions about the lineage in the catalog.',
    },
    servers: [{ url: '.' }],
    security: [{ token: [] }, {}],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    paths: Object.fromEntries(paths),
  };
}
