import { sleep } from '../../src/runtime/waiting.js';
import { inMidBatch, inMidBatchOrRemoval, watchLogs } from './strike.js';
import { patientTask, waitFor } from './waiting.js';

const regrouped = (site, instances = site.running()) =>
  waitFor(`the groups to be of ${instances.map(({ name }) => name)}`, () => site.groupsAre(instances), 250);

async function leave(instance) {
  let ended;
  void instance.end('SIGTERM').then((outcome) => (ended = outcome));
  const { status } = await waitFor(`${instance.name} to leave`, () => ended);
  if (status !== 0) throw new Error(`${instance.name} left with the status ${status}`);
}

export const replaceOne = ({ site, random }) =>
  Promise.all([leave(random.pick(site.running())), site.start()]);

export async function kill(scene) {
  const { site, random } = scene;
  const evidence = await inMidBatchOrRemoval(scene, (instance) => instance.end('SIGKILL'));
  await sleep(random.between(0, 1500));
  await site.start();
  await regrouped(site);
  return evidence;
}

/** The write that it was making reaches Blindata only after the others have taken over and gone past it. */
export async function pause(scene) {
  const { site, random } = scene;
  return inMidBatchOrRemoval(scene, async (instance, performWrite) => {
    instance.child.kill('SIGSTOP');
    await regrouped(
      site,
      site.running().filter((other) => other !== instance),
    );
    await site.pipeline.targetOf(site.pipeline.liveDefinitions[0], patientTask()).flushed();
    await sleep(random.between(0, 500));
    await performWrite();
    instance.child.kill('SIGCONT');
  });
}

export async function joinAndLeave(scene) {
  const { site } = scene;
  await site.start();
  await regrouped(site);
  let left;
  const evidence = await inMidBatch(scene, async (instance) => void (left = leave(instance)));
  await left;
  return `a fourth joined, and ${evidence} when told to leave`;
}

/** Only a new instance needs the registry, so one is replaced while it is down. */
export async function registryDown(scene) {
  const { site, registry, random } = scene;
  const logged = watchLogs(site);
  registry.cut();
  await replaceOne(scene);
  await logged('The schema registry did not register');
  await sleep(random.between(0, 1000));
  registry.restore();
  return 'a batch of a new instance waited for it';
}
