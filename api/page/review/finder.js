// Finds a page of rows, and keeps it up to date. The service filters, so size does not matter.

import { standing } from "../batch/progress.js";
import { get } from "../frame/api.js";

const PAGE_ROWS = 50;
const PAGE_CELLS = 500;
const SEARCH_AGAIN_MS = 10_000;

export class Finder {
  /** The service's page, with `isSearching` while more of it may come. */
  page = null;
  /** While a person works on these rows they stay, even if they no longer fit the filter. */
  isPinned = false;
  /** How many runs make a line of the table, and how many lines a page. */
  width = 1;
  lines = PAGE_ROWS;
  /** How many runs have been changed from here. */
  changes = 0;

  #view;
  #path;
  #search = null;

  constructor(view, id) {
    [this.#view, this.#path] = [view, `/batches/${id}/rows`];
  }

  /** The rows are still those of the filter or search before. */
  get isOutdated() {
    return !this.#search || (this.#search.isNew && !this.#search.hasReply);
  }

  /** Whether it fits the filter, and has not just come with its row. */
  isFound = ({ row }) => this.page.found.includes(row);

  forget() {
    [this.#search, this.isPinned] = [null, false];
  }

  async load(batch, query) {
    this.width = batch.columns.length || 1;
    this.lines = Math.min(PAGE_ROWS, Math.floor(PAGE_CELLS / this.width));
    const key = JSON.stringify(query);
    if (key !== this.#search?.key) this.forget();
    const last = this.#search;
    const isCostly = query.search || query.show === "needs_review";
    const isDue =
      last?.standing !== standing(batch) &&
      (batch.status !== "running" || Date.now() > last?.at + SEARCH_AGAIN_MS);
    if (last && !last.isDone) return last.begun;
    if (last && (this.isPinned || (isCostly && !isDue))) return this.#refresh(last);
    const search = (this.#search = {
      key,
      at: Date.now(),
      standing: standing(batch),
      isNew: !last,
    });
    // The screen waits only for the first reply.
    search.begun = new Promise((resolve, reject) => {
      this.#find(search, query, resolve).then(resolve, (problem) => {
        if (this.#search === search) this.#search = last;
        reject(problem);
      });
    });
    return search.begun;
  }

  async #find(search, query, onReply) {
    const size = this.lines * this.width;
    let [items, found, cursor] = [[], [], query.cursor];
    while (!search.isDone) {
      const page = await this.#get({ ...query, cursor, limit: size - items.length });
      if (this.#search !== search || this.#view.signal.aborted) return;
      [items, found, cursor] = [[...items, ...page.items], [...found, ...page.found], page.next];
      search.isDone = !cursor || items.length === size;
      if (search.isNew || (search.isDone && !this.isPinned))
        this.page = { ...page, items, found, isSearching: !search.isDone };
      search.hasReply = true;
      onReply();
      this.#view.redraw();
    }
  }

  async #refresh(search) {
    const only = this.page.items.map(({ row }) => row).join(",");
    const turn = (search.turn = Symbol());
    const fresh = only && (await this.#get({ only }));
    if (fresh && this.#search === search && search.turn === turn)
      this.page = { ...this.page, items: fresh.items };
  }

  #get(query) {
    return get(this.#path, { ...query, whole: true });
  }

  /** For a run that has just been changed. */
  put(run) {
    this.changes++;
    this.page.items = this.page.items.map((row) => (row.id === run.id ? { ...row, ...run } : row));
    if (this.#search) this.#search.turn = null;
  }
}
