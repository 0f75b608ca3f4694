// Keeps one screen up to date, and shows what stands in its way.
//
// A screen is a function that takes a View and the parts of its address, and returns:
//   load()        fetches its data
//   render(data)  describes it
//   isLive(data)  optional: whether the data is changing by the second
//   drawn(data)   optional: called after each drawing

import { empty } from "../parts/parts.js";
import { Problem, queryOf } from "./api.js";
import { showTrouble } from "./connection.js";
import { draw, h } from "./dom.js";
import { forgetPlace, keepScroll, placeAt, scroller } from "./place.js";
import { toast } from "./toast.js";

const LIVE_MS = 1000;
const IDLE_MS = 3000;
const main = document.querySelector("main");

export class View {
  #closing = new AbortController();
  #screen;
  #data;
  #onSignedOut;
  #timer;
  #turn = 0;
  /** Where to scroll to, for as long as the screen is too short for that. */
  #wantedTop = 0;

  /** Aborted when the person leaves the screen. */
  signal = this.#closing.signal;

  constructor(screen, onSignedOut) {
    this.#screen = screen(this);
    this.#onSignedOut = onSignedOut;
    document.addEventListener("visibilitychange", () => this.refresh(), { signal: this.signal });
    for (const input of ["keydown", "pointerdown", "wheel"])
      addEventListener(input, () => (this.#wantedTop = 0), { signal: this.signal });
    draw(main, h("div.loading", { key: "loading", role: "status" }, "Loading…"));
  }

  close() {
    this.#closing.abort();
    showTrouble("screen", null);
    document.querySelector("dialog")?.close(); // It was about this screen.
  }

  /** Shows the address, as it was left if it has been seen before. */
  async arrive() {
    const { top = 0, inner } = placeAt();
    await this.refresh();
    if (this.signal.aborted) return;
    this.#scrollTo(top);
    scroller()?.scrollTo(inner);
    const first = main.querySelector("[data-focus]");
    first?.focus({ preventScroll: top > 0 });
    if (first?.matches("input")) first.select(); // Typing then replaces its default.
  }

  /** What follows the ? of the address, so that a reload, a link and Back all find this view. */
  get query() {
    return Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
  }

  go(query, { replace } = {}) {
    const address = [location.hash.split("?")[0], queryOf(query)].filter(Boolean).join("?");
    keepScroll();
    history[replace || address === location.hash ? "replaceState" : "pushState"]({}, "", address);
    forgetPlace();
    return this.refresh();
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

  redraw = () => {
    if (this.signal.aborted || !this.#data) return;
    draw(main, h("div.screen", this.#screen.render(this.#data)));
    const title = main.querySelector("h1")?.textContent;
    document.title = title ? `${title} · askq` : "askq";
    this.#screen.drawn?.(this.#data);
    if (this.#wantedTop) this.#scrollTo(this.#wantedTop);
  };

  /** A button's handler: does the action, and shows its outcome. */
  doing(action) {
    return async () => {
      await action().catch((problem) => toast(problem.message));
      await this.refresh();
      // The button may have gone.
      if (document.activeElement === document.body) main.focus({ preventScroll: true });
    };
  }

  #scrollTo(top) {
    scrollTo(0, top);
    this.#wantedTop = scrollY < top - 1 ? top : 0;
  }

  #show(data) {
    this.#data = data;
    showTrouble("screen", null);
    this.redraw();
  }

  #explain(problem) {
    if (!(problem instanceof Problem)) throw problem;
    if (problem.status === 401) return this.#onSignedOut();
    if (![403, 404].includes(problem.status)) return showTrouble("screen", problem.message);
    this.close();
    const back = h("a.button", { href: "#/" }, "See all batches");
    draw(
      main,
      empty(
        "Nothing here",
        "It has been deleted or is not shared with you, or the address is wrong.",
        back,
      ),
    );
  }
}
