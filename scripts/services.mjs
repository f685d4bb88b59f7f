import { ServicesUnavailable, inspectServices, startServices, stopServices } from './services/index.mjs';
import { withoutCredentials } from './services/addresses.mjs';

// Progress goes to stderr, so that stdout holds only the result.
const log = (line) => console.error(line);
const shellQuote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

const commands = {
  async start() {
    const { env } = await startServices({ log, leaveRunning: true });
    for (const [variable, address] of Object.entries(env)) {
      console.log(`${variable}=${withoutCredentials(address)}`);
    }
  },

  stop: () => stopServices({ log }),

  async status() {
    for (const { title, address, source, answers } of await inspectServices()) {
      const state = address
        ? `${answers ? 'answers' : 'does not answer'} at ${withoutCredentials(address)} (${source})`
        : 'not running';
      console.log(`${title}: ${state}`);
      if (!answers) process.exitCode = 1;
    }
  },

  async env() {
    const services = await inspectServices();
    const silent = services.filter(({ answers }) => !answers).map(({ title }) => title);
    if (silent.length > 0) {
      throw new ServicesUnavailable(`No answer from ${silent.join(', ')}. Run: npm run services -- start`);
    }
    for (const { variable, address } of services) console.log(`export ${variable}=${shellQuote(address)}`);
  },
};

const [name, ...surplus] = process.argv.slice(2);
if (!Object.hasOwn(commands, name) || surplus.length > 0) {
  log(`Usage: node scripts/services.mjs ${Object.keys(commands).join('|')}`);
  process.exit(2);
}
try {
  await commands[name]();
} catch (error) {
  if (!(error instanceof ServicesUnavailable)) throw error;
  log(error.message);
  process.exitCode = 1;
}
