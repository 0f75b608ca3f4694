// The current run of a table, which is a row or a cell, and what keys do to it.

import { maySteer } from "../batch/progress.js";
import { keepPlace, placeAt } from "../frame/place.js";
import { rowActions } from "./editor.js";
import { isShortcut, typingAhead } from "./shortcuts.js";

export class Current {
  batch;
  #id = sessionStorage.getItem("last run") ?? placeAt().picked;
  #address = location.hash;
  #view;
  #finder;
  #table;
  #awaitPage;

  /**
   * The `table` has `shortcut(event)` for what its own keys do, `reveal()` to bring the current run
   * into sight, and `goTo(row)` for the page that begins at a row of the file. It may have
   * `onOpen()` and `onDone()`, which are called before and after an edit.
   */
  constructor(view, finder, table) {
    [this.#view, this.#finder, this.#table] = [view, finder, table];
    this.#awaitPage = typingAhead(view);
    this.actions = rowActions(view, {
      onChanged: (run) => finder.put(run),
      onClosed: (isDone) => (isDone && table.onDone ? table.onDone() : this.select()),
      onReturn: (kind, run) => this.#returnTo(kind, run),
    });
    document.addEventListener("keydown", (event) => this.#onkeydown(event), {
      signal: view.signal,
    });
    sessionStorage.removeItem("last run");
    keepPlace({ picked: this.#id });
  }

  /** Its place on the page, or -1. */
  get at() {
    return this.#finder.page.items.findIndex(({ id }) => id === this.#id);
  }

  get run() {
    return this.#finder.page.items[this.at];
  }

  /** Before each drawing. */
  follow(batch) {
    this.batch = batch;
    if (this.#address !== location.hash)
      [this.#address, this.#id] = [location.hash, placeAt().picked];
    if (!this.run) this.actions.putAside();
  }

  select(run = this.run, { focus = true } = {}) {
    [this.#address, this.#id, this.#finder.isPinned] = [location.hash, run?.id, true];
    keepPlace({ picked: this.#id });
    this.#view.redraw();
    if (focus && run) this.#table.reveal();
  }

  /** Once `going` says that another page has come, selects the run that `pick` finds on it. */
  selectAfter(going, pick = (runs) => runs.find(this.#finder.isFound)) {
    const arrive = (hasGone) => {
      if (this.#finder.isOutdated) return false;
      const run = hasGone && pick(this.#finder.page.items);
      if (run && this.actions.mayLeave()) this.select(run);
      return true;
    };
    return this.#awaitPage(going.then(arrive));
  }

  open = (kind, run = this.run) => {
    if (!run || this.#finder.isOutdated) return;
    this.#table.onOpen?.();
    this.select(run);
    this.actions.open(kind, this.batch, run);
  };

  buttons = () => this.actions.buttons(this.batch, this.run, this.open);

  /** What those that every table has do. */
  keys = () => ({
    e: "edit",
    ...(maySteer(this.batch) && { r: "redo" }),
    t: "transcript",
    "/": "search",
  });

  #onkeydown(event) {
    if (!this.batch || !isShortcut(event) || event.defaultPrevented || this.actions.isOpen())
      return;
    const act =
      this.#table.shortcut(event) ||
      {
        e: () => this.open("edit"),
        r: () => this.open("redo"),
        t: () => this.run && (location.hash = `#/runs/${this.run.id}`),
        "/": () => document.querySelector("input.search").focus(),
      }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  async #returnTo(kind, { id, file_row }) {
    const find = () => this.#finder.page.items.find((run) => run.id === id);
    if (!this.actions.mayLeave()) return;
    if (!find()) await this.#table.goTo(file_row);
    if (find()) this.open(kind, find());
    else location.hash = `#/runs/${id}`; // It is on a later sheet.
  }
}
