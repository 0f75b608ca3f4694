// Says so, within three seconds, when what is on the screen may no longer be true.

import { draw, h } from "./dom.js";

const BEAT_MS = 1000;
const PATIENCE_MS = 1500;
const GIVE_UP_MS = 5000;
const SILENT = "The service is not answering.";

const troubles = { connection: null, screen: null };

export function showTrouble(source, message) {
  troubles[source] = message;
  const shown = troubles.connection ?? troubles.screen;
  document.body.classList.toggle("stale", Boolean(shown));
  const rest = " What you see may be out of date. This page keeps trying.";
  draw(document.querySelector("#trouble"), shown && h("p", h("strong", shown), rest));
}

/** Apart from the screens' own requests, since some of those rightly take long. */
export async function watchConnection() {
  if (!document.hidden) {
    const overdue = setTimeout(showTrouble, PATIENCE_MS, "connection", SILENT);
    const message = await fetch("/healthz", { signal: AbortSignal.timeout(GIVE_UP_MS) })
      .then(async (response) => (response.ok ? null : (await response.json()).detail))
      .catch(() => SILENT);
    clearTimeout(overdue);
    showTrouble("connection", message);
  }
  setTimeout(watchConnection, BEAT_MS);
}
