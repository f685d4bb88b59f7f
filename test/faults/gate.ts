import { once } from 'node:events';
import { Agent, createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { SANDBOX_CREDENTIALS } from '../../src/sandbox/server.js';

const passOn = (call) => call.perform();

/**
 * Stands before the sandbox, so that a fault can choose its call and know who made it: each instance gives
 * its name as the user. `intercept` takes a function from a call to its reply, or to nothing for no reply.
 */
export async function gateBefore(sandboxUrl) {
  const agent = new Agent({ keepAlive: true });
  let [answer, underWay] = [passOn, 0];

  async function serve(incoming, response) {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    const perform = async () => {
      const options = { method, agent, headers: { ...headers, 'x-bd-user': SANDBOX_CREDENTIALS.user } };
      const [reply] = await once(request(sandboxUrl + url, options).end(body), 'response');
      return { status: reply.statusCode, headers: reply.headers, body: await buffer(reply) };
    };
    const label = `${method} ${url.replace(/^\/api\/v1\/|\?.*|\/[\da-f-]{36}$/g, '')}`;
    const reply = await answer({ caller: headers['x-bd-user'], label, perform });
    if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
    else response.destroy();
  }

  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    underWay += 1;
    serve(incoming, response)
      .catch(() => response.destroy())
      .finally(() => (underWay -= 1));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => (server.close().closeAllConnections(), agent.destroy()));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    intercept: (interceptor) => void (answer = interceptor),
    open: () => void (answer = passOn),
    isIdle: () => underWay === 0,
  };
}
