// A run's steps, as they are taken.

export function follow(view, id) {
  const steps = [];
  let source = null;
  let endedAs = null;
  let frame;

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
      frame = requestAnimationFrame(() => view.redraw());
    });
    source.addEventListener("end", ({ data }) => {
      endedAs = standing(JSON.parse(data));
      close();
      if (endedAs !== standing(run)) view.refresh();
    });
  }

  // A browser allows six connections to a host, for all its tabs together.
  document.addEventListener("visibilitychange", close, { signal: view.signal });
  view.signal.addEventListener("abort", close);
  return { steps, keepUpWith };
}

const standing = ({ status, tokens, seconds }) => `${status} ${tokens} ${seconds}`;
