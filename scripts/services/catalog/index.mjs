import { kafka } from './kafka.mjs';
import { redis } from './redis.mjs';
import { schemaRegistry } from './schema-registry.mjs';

/**
 * A service's `name` is also its name in docker-compose.yml. `prepareLocal` fetches what is missing and
 * returns the command to run, which must show the instance's id in the process list.
 */
export const SERVICES = [kafka, redis, schemaRegistry];
