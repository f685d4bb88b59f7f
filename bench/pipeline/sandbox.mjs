/** The benchmark's view of the stand-in for Blindata, which runs in a process of its own. */
export class Sandbox {
  static async of(child) {
    const { url, tenant, user, apiKey } = await child.printed();
    return Object.assign(new Sandbox(), { child, connection: { url, tenant, user, apiKey } });
  }

  async calls() {
    return (await this.#call('GET', '/sandbox/calls')).json();
  }

  resetCalls() {
    return this.#call('DELETE', '/sandbox/calls');
  }

  answerAfter(delayMs) {
    return this.#call('POST', '/sandbox/faults', { path: '/api/', delayMs });
  }

  /** Whether the catalog shows a change that the estate has made. */
  async shows({ route, filter, mark }) {
    const query = new URLSearchParams({ ...filter, size: 100 });
    return (await (await this.#call('GET', `/api/v1/${route}?${query}`)).text()).includes(mark);
  }

  /**
   * A fast pipeline that leaves work undone is no result. `lapsingFlows` are those that jobs have stopped making, which
   * the catalog keeps for some days.
   */
  async mustHold(expected) {
    const count = async (route) =>
      (await (await this.#call('GET', `/api/v1/${route}?size=1`)).json()).totalElements;
    const held = { entities: await count('physicalentities'), flows: await count('dataflows') };
    const { entities, flows, lapsingFlows = 0 } = expected;
    if (held.entities !== entities || held.flows < flows || held.flows > flows + lapsingFlows)
      throw new Error(`The catalog holds ${JSON.stringify(held)}, and not ${JSON.stringify(expected)}`);
  }

  async #call(method, path, body) {
    const { url, tenant, user, apiKey } = this.connection;
    const response = await fetch(url + path, {
      method,
      headers: {
        'Content-Type': 'application/json',
        'X-BD-Tenant': tenant,
        'X-BD-User': user,
        'X-BD-ApiKey': apiKey,
      },
      body: body && JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`The sandbox answered ${response.status} to ${method} ${path}`);
    return response;
  }
}
