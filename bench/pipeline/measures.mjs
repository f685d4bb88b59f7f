/** The bars. `needs` names what the warm trial must take for a measure, and `rows` judges the figures. */
const whole = (number) => Math.round(number).toLocaleString('en');
const atLeast = (bar, value) => ({ value, bar: `at least ${bar}`, isMet: value >= bar });
const atMost = (bar, value) => ({ value, bar: `at most ${Number(bar.toFixed(2))}`, isMet: value <= bar });
const STEADY_BARS = { simple: 0.5, realistic: 0.45 };
const isRefresh = (route) => /^(GET \/api\/v1\/systems|POST \/oauth\/token)$/.test(route);
const isAboutResults = (route) => route.includes('/data-quality/');

export const MEASURES = {
  steady: {
    needs: ['floor'],
    async rows(trials, { mix }) {
      const { steady, floor } = await trials.warm();
      return {
        measure: "Steady state, as a share of the floor's rate",
        ...atLeast(STEADY_BARS[mix], steady.eventsPerSecond / floor.eventsPerSecond),
        detail: `${whole(steady.eventsPerSecond)} events/s against ${whole(floor.eventsPerSecond)}`,
      };
    },
  },

  rentgen: {
    needs: ['rentgen'],
    /** Its need of them makes it optional. */
    variables: {
      RENTGEN_PYTHON: 'a Python that has data-rentgen[consumer,server,postgres]',
      RENTGEN_DATABASE_URL: 'an empty database, as postgresql+asyncpg://user:password@host/name',
    },
    async rows(trials) {
      const { steady, rentgen } = await trials.warm();
      return {
        measure: "Steady state, as a multiple of Data.Rentgen's rate",
        ...atLeast(15, steady.eventsPerSecond / rentgen.eventsPerSecond),
        detail: `${whole(steady.eventsPerSecond)} events/s against ${whole(rentgen.eventsPerSecond)}`,
      };
    },
  },

  'first-load': {
    needs: [],
    async rows(trials) {
      const { calls, entities, flows } = (await trials.warm()).firstLoad;
      return {
        measure: 'First load: calls per entity, less one per 300 flows',
        ...atMost(1.3, (calls.total - flows / 300) / entities),
        detail: `${whole(calls.total)} calls for ${whole(entities)} entities and ${whole(flows)} flows`,
      };
    },
  },

  unchanged: {
    needs: ['unchanged'],
    async rows(trials) {
      const { calls, events } = (await trials.warm()).unchanged;
      const others = Object.entries(calls.byRoute).filter(
        ([route]) => !isRefresh(route) && !isAboutResults(route),
      );
      return {
        measure: 'Unchanged runs: calls other than refreshes and quality results',
        ...atMost(
          0,
          others.reduce((sum, [, count]) => sum + count, 0),
        ),
        detail: `${whole(events)} events`,
      };
    },
  },

  'scale-out': {
    needs: [],
    async rows(trials) {
      const [one, two] = [await trials.slow(1), await trials.slow(2)];
      return {
        measure: 'First load at 20 ms a call: rate of two instances over one',
        ...atLeast(1.7, one.seconds / two.seconds),
        detail: `${two.seconds.toFixed(1)} s against ${one.seconds.toFixed(1)} s, with ${one.concurrency} calls at once each`,
      };
    },
  },

  'more-events': {
    needs: ['long'],
    async rows(trials) {
      const { steady, long } = await trials.warm();
      return growth('Ten times the events', steady, long);
    },
  },

  'larger-catalog': {
    needs: ['steady'],
    async rows(trials) {
      const [large, small] = [await trials.large(), await trials.warm()];
      return growth('Ten times the catalog', small.steady, large.steady);
    },
  },

  delay: {
    needs: ['delay'],
    async rows(trials) {
      const { p95Ms, medianMs, flushIntervalsMs, changes, eventsPerSecond } = (await trials.warm()).delay;
      return {
        measure: 'Delay at a tenth of the top rate: 95th percentile in ms',
        ...atMost(2 * flushIntervalsMs, p95Ms),
        detail: `median ${whole(medianMs)} ms, of ${changes} changes at ${whole(eventsPerSecond)} events/s`,
      };
    },
  },
};

function growth(what, small, large) {
  const microseconds = ({ eventsPerSecond }) => whole(1e6 / eventsPerSecond);
  return [
    {
      measure: `${what}: time per event, as a multiple`,
      ...atMost(1.3, small.eventsPerSecond / large.eventsPerSecond),
      detail: `${microseconds(large)} µs against ${microseconds(small)}`,
    },
    {
      measure: `${what}: peak memory in MB`,
      value: large.peakMegabytes,
      bar: 'under 512',
      isMet: large.peakMegabytes < 512,
      detail: 'resident, since the process started',
    },
  ];
}
