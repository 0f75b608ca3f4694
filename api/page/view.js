// Keeps one screen up to date, and shows what stands in its way.
//
// A screen is a function that takes a View and returns:
//   load()        fetches its data
//   render(data)  describes it
//   isLive(data)  optional: whether the data is changing by the second

import { Problem } from "./api.js";
import { draw, h } from "./dom.js";
import { empty } from "./parts.js";
import { toast } from "./toast.js";

const LIVE_MS = 1000;
const IDLE_MS = 3000;
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");

export class View {
  #closing = new AbortController();
  #screen;
  #data;
  #onSignedOut;
  #timer;
  #turn = 0;

  /** Aborted when the person leaves the screen. */
  signal = this.#closing.signal;

  constructor(screen, onSignedOut) {
    this.#screen = screen(this);
    this.#onSignedOut = onSignedOut;
    document.addEventListener("visibilitychange", () => this.refresh(), { signal: this.signal });
    draw(main, h("div.loading", { key: "loading", role: "status" }, "Loading…"));
  }

  close() {
    this.#closing.abort();
  }

  /** Of loads that overlap, only the one that began last is shown. */
  async refresh() {
    const turn = ++this.#turn;
    clearTimeout(this.#timer);
    if (this.signal.aborted || (document.hidden && this.#data)) return;
    const [outcome] = await Promise.allSettled([this.#screen.load()]);
    if (this.signal.aborted || turn !== this.#turn) return;
    if (outcome.status === "fulfilled") this.#show(outcome.value);
    else this.#explain(outcome.reason);
    const isLive = !this.#data || this.#screen.isLive?.(this.#data);
    this.#timer = setTimeout(() => this.refresh(), isLive ? LIVE_MS : IDLE_MS);
  }

  redraw() {
    if (this.signal.aborted || !this.#data) return;
    draw(main, h("div.screen", this.#screen.render(this.#data)));
    const title = main.querySelector("h1")?.textContent;
    document.title = title ? `${title} · askq` : "askq";
  }

  /** A button's handler: does the action, and shows its outcome. */
  doing(action) {
    return async () => {
      await action().catch((problem) => toast(problem.message));
      await this.refresh();
    };
  }

  #show(data) {
    this.#data = data;
    draw(trouble);
    this.redraw();
  }

  #explain(problem) {
    if (!(problem instanceof Problem)) throw problem;
    if (problem.status === 401) return this.#onSignedOut();
    if (problem.status === 404) {
      this.close();
      draw(trouble);
      return draw(main, notFound());
    }
    const stale = this.#data && " What you see may be out of date.";
    draw(trouble, h("p", h("strong", problem.message), stale, " This page keeps trying."));
  }
}

function notFound() {
  const back = h("a.button", { href: "#/" }, "See all batches");
  return empty("Nothing here", "It has been deleted, or the address is wrong.", back);
}
