// A run's steps as they are taken, with the view kept at their end.

const NEAR_END_PX = 60;

export function follow(view, id) {
  const steps = [];
  let source = null;
  let endedAs = null;
  let frame;
  let [isAtEnd, lastTop, lastSeen] = [false, 0, ""];

  function close() {
    source?.close();
    source = null;
  }

  /** Opens the stream unless all is known. It starts at the first step, so doing it again is safe. */
  function keepUpWith(run) {
    if (source || view.signal.aborted || document.hidden || standing(run) === endedAs) return;
    source = new EventSource(`/api/runs/${id}/events`);
    source.onerror = close;
    source.addEventListener("step", ({ lastEventId, data }) => {
      steps[Number(lastEventId)] = JSON.parse(data);
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(view.redraw);
    });
    source.addEventListener("end", ({ data }) => {
      endedAs = standing(JSON.parse(data));
      close();
      if (endedAs !== standing(run)) view.refresh();
    });
  }

  /** For a run that has been sent back. It may end just as it did before, so its figures cannot tell. */
  function again() {
    close();
    [endedAs, isAtEnd, lastSeen] = [null, true, ""];
  }

  function keepAtEnd(run) {
    const seen = `${steps.length} ${standing(run)}`;
    if (isAtEnd && seen !== lastSeen) scrollTo(0, document.documentElement.scrollHeight);
    lastSeen = seen;
  }

  function onscroll() {
    const isNear = innerHeight + scrollY > document.documentElement.scrollHeight - NEAR_END_PX;
    if (scrollY < lastTop ? !isNear : isNear) isAtEnd = isNear;
    lastTop = scrollY;
  }

  addEventListener("scroll", onscroll, { signal: view.signal });
  // A browser allows six connections to a host, for all its tabs together.
  document.addEventListener("visibilitychange", close, { signal: view.signal });
  view.signal.addEventListener("abort", close);
  return { steps, keepUpWith, again, keepAtEnd };
}

const standing = ({ status, tokens, seconds }) => `${status} ${tokens} ${seconds}`;
