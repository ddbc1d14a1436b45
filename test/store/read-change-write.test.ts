import { expect, test } from "vitest";
import { cancelRun } from "../../lib/runs/lifecycle/close.ts";
import { loadRun } from "../../lib/runs/run.ts";
import { LOST_RACE, readChangeWrite } from "../../lib/store/read-change-write.ts";
import { job, pipelineOf } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

test("racing changes all count, each exactly once", async () => {
  let stored = 0;
  const increment = () =>
    readChangeWrite(async () => {
      const read = stored;
      await new Promise(setImmediate);
      return stored === read ? ++stored : LOST_RACE;
    });
  const results = await Promise.all(Array.from({ length: 20 }, increment));
  expect(results.sort((a, b) => a - b)).toEqual(Array.from({ length: 20 }, (_, i) => i + 1));
});

test("a close that has lost a race reads the run again after its pause, and not before", async () => {
  const { publish, start, pass, runtime } = await simulatedService({ mocks: { "case/a": { seconds: 100 } } });
  await publish(pipelineOf([job("a")]));
  const { id } = await start();
  await pass(1);

  const { runs } = runtime.services.store;
  const [find, close] = [runs.find.bind(runs), runs.close.bind(runs)];
  const run = await loadRun(runtime.services, id);
  // A timer cannot fire between a read and the write that follows it at once.
  const fresh = [];
  let isFresh = true;
  runs.find = async (...args) => {
    const row = await find(...args);
    isFresh = true;
    setImmediate(() => (isFresh = false));
    return row;
  };
  runs.close = async (...args) => (fresh.push(isFresh) < 5 ? undefined : close(...args));
  await cancelRun(runtime.services, run);
  expect(fresh).toEqual([true, true, true, true, true]);
  expect((await find(id)).status).toBe("CANCELLED");
});
