import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const HOME = join(CHECKOUT, '.services');

export const COMPOSE_FILE = join(CHECKOUT, 'docker-compose.yml');
export const DOWNLOADS = join(HOME, 'downloads');
export const GOOGLE = join(HOME, 'google');
/** One folder for each running service: its record, log and data. */
export const INSTANCES = join(HOME, 'run');
/** The log of each service's last finished run. */
export const LOGS = join(HOME, 'logs');
