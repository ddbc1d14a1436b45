import { apiHandler } from "../../functions/api.ts";
import { SimulatedClock } from "../../lib/local/clock.ts";
import { startRuntime } from "../../lib/local/runtime.ts";
import { sweep } from "../../lib/operations/sweep.ts";
import { Mocks } from "../../lib/testing/mocks.ts";
import { START } from "./pipelines.ts";

export const tokenWith = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.c2ln`;

/** An HTTP API hands each claim over as text. */
function verified(claims) {
  const asText = ([name, value]) => [name, Array.isArray(value) ? `[${value.join(" ")}]` : String(value)];
  return { jwt: { claims: Object.fromEntries(Object.entries(claims).map(asText)) } };
}

/** The whole service behind its API function, on a simulated clock. Mocks are by `pipeline/step`. */
export async function simulatedService({ mocks = {}, at = START, options = {}, folder = "." } = {}) {
  const clock = new SimulatedClock(at);
  const mocked = new Mocks(Object.fromEntries(Object.entries(mocks).map(([key, mock]) => [key, [mock].flat()])), clock);
  const runtime = await startRuntime({ clock, folder, mockFor: mocked.mockFor, ...options });
  const api = apiHandler(runtime.services);

  // The test holds the clock, and lets go of it only to let time pass.
  void clock.hold(() => new Promise(() => undefined));
  const pass = (seconds) => clock.sleepUntil(clock.now() + 1000 * seconds);

  const call = async (method, url, body?, headers = {}, authorizer = { holdsLocalToken: true }) => {
    const { pathname: path, searchParams } = new URL(url, "http://127.0.0.1");
    const event = {
      version: "2.0",
      headers: { ...(authorizer?.jwt && { Authorization: `Bearer ${tokenWith(authorizer.jwt.claims)}` }), ...headers },
      body: JSON.stringify(body),
      queryStringParameters: Object.fromEntries(searchParams),
      requestContext: {
        authorizer: authorizer?.jwt ? verified(authorizer.jwt.claims) : authorizer,
        http: { method, path },
      },
    };
    const response = await api(event);
    return {
      status: response.statusCode,
      headers: response.headers,
      body: response.headers["Content-Type"]?.includes("json") ? JSON.parse(response.body) : response.body,
    };
  };
  const post = async (url, body?, headers?) => (await call("POST", url, body, headers)).body;
  const get = async (url) => (await call("GET", url)).body;

  const publish = async (definition) => {
    const url = `/v1/pipelines/${definition.name}`;
    const { headers } = await call("GET", url);
    const saved = await (headers.ETag
      ? call("PUT", url, definition, { "if-match": headers.ETag })
      : call("POST", "/v1/pipelines", definition));
    const published = saved.status < 300 ? await call("POST", `${url}/versions`) : saved;
    if (published.status >= 300) throw new Error(JSON.stringify(published.body));
  };
  const start = (body?, name = "case") => post(`/v1/pipelines/${name}/runs`, body);
  const report = ({ id }) => get(`/v1/runs/${id}`);
  /** The oldest tick first. */
  const runs = async (name = "case") =>
    (await get(`/v1/pipelines/${name}/runs?limit=100`)).items.sort((a, b) =>
      a.logicalTime.localeCompare(b.logicalTime),
    );
  return {
    runtime,
    clock,
    calls: mocked.calls,
    pass,
    call,
    post,
    get,
    publish,
    start,
    report,
    runs,
    sweep: () => sweep(runtime.services),
  };
}
