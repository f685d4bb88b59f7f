/** The bars. `steps` names what the small and the large trial must do after their first load. */
const atMost = (bar, value) => ({ value, bar: `at most ${bar}`, isMet: value <= bar });
const against = (a, b) => `${a.toFixed(1)} s against ${b.toFixed(1)} s`;
const ALL_STEPS = ['reconcile', 'sweep', 'verify', 'replay'];

export const MEASURES = {
  'first-load': {
    steps: {},
    async rows(trials) {
      const earlier = (await trials.earlier()).firstLoad.cpuSeconds;
      const now = (await trials.small()).firstLoad.cpuSeconds;
      const measure = "First load: processor time, as a share of the earlier commit's";
      return [{ measure, ...atMost(0.5, now / earlier), detail: against(now, earlier) }];
    },
  },

  reconcile: {
    steps: { small: ['reconcile'] },
    async rows(trials) {
      const { firstLoad, reconcile } = await trials.small();
      return [
        {
          measure: "A reconcile that changes nothing: processor time, as a share of a first load's",
          ...atMost(0.4, reconcile.cpuSeconds / firstLoad.cpuSeconds),
          detail: `${against(reconcile.cpuSeconds, firstLoad.cpuSeconds)}, with ${reconcile.calls.total} calls`,
        },
      ];
    },
  },

  growth: {
    steps: { small: ALL_STEPS, large: ALL_STEPS },
    async rows(trials) {
      const [small, large] = [await trials.small(), await trials.large()];
      return ALL_STEPS.flatMap((step) => [
        {
          measure: `${step}: time per subject at ${large.jobs} jobs, as a multiple of that at ${small.jobs}`,
          ...atMost(1.3, large[step].seconds / large.jobs / (small[step].seconds / small.jobs)),
          detail: against(large[step].seconds, small[step].seconds),
        },
        {
          measure: `${step}: peak memory in MB at ${large.jobs} jobs`,
          ...atMost(512, Math.max(large[step].peakMegabytes, large[step].commandPeakMegabytes ?? 0)),
          detail: 'resident: the command, or serve since it started, whichever is more',
        },
      ]);
    },
  },

  memory: {
    steps: {},
    async rows(trials) {
      const { jobs, firstLoad } = await trials.large();
      const measure = `serve: peak memory in MB, in a first load of ${jobs * 4} tables`;
      return [{ measure, ...atMost(350, firstLoad.peakMegabytes), detail: 'resident' }];
    },
  },
};
