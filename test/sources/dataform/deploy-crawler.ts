import { addExample, JOB, LIVE } from '../../support/dataform.js';
import { deploy } from '../../support/deployment.js';
import { googleSandbox } from '../../support/google.js';

export const crawlsWith = (configuration = {}, job = {}) => ({
  dataform: {
    configuration: {
      ...JOB,
      outputOptions: LIVE,
      limits: { invocationRequestsPerMinute: 10_000 },
      ...configuration,
    },
    ...job,
  },
});

export async function deployCrawler(configuration?, job?) {
  const google = await googleSandbox();
  const repository = addExample(google);
  const deployment = await deploy({
    jobs: { shop: {} },
    google: google.connection,
    crawls: crawlsWith(configuration, job),
  });
  const crawlAndWait = async () => (await deployment.json('crawl', 'dataform', '--wait')).reports[0];
  return { ...deployment, google, repository, crawlAndWait };
}
