// A slow request that a screen does not wait for.

const AGAIN_MS = 2000;

/**
 * Returns a function for `render` to call with the request's arguments. It gives the latest
 * `{ value, problem, isPending }`, and asks anew, one request at a time, when they have changed.
 * With `restMs`, they must first have stayed the same for that long, as when typing has stopped.
 */
export function inBackground(view, ask, restMs = 0) {
  let latest = {};
  let wanted, answered, timer, isAsking;

  async function run(key, args) {
    if (isAsking || view.signal.aborted) return;
    isAsking = true;
    latest = await ask(...args).then(
      (value) => ({ value }),
      (problem) => ({ problem }),
    );
    [isAsking, answered, wanted] = [false, key, key];
    if (latest.problem?.mayPass) timer = setTimeout(run, AGAIN_MS, key, args);
    view.redraw();
  }

  return (...args) => {
    const key = JSON.stringify(args);
    if (key !== wanted) {
      wanted = key;
      clearTimeout(timer);
      if (key !== answered) timer = setTimeout(run, answered ? restMs : 0, key, args);
    }
    return { ...latest, isPending: key !== answered };
  };
}
