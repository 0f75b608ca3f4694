// Who is signed in. A key's spend is kept up to date, since the bar at the top shows it.

import { get } from "./api.js";

const AGAIN_MS = 3000;
let timer;
let turn = 0;

/** `key` is null for the operator, and undefined until the service has said. */
export const caller = {};

/** Of a batch or a set. */
export const isOwn = ({ key }) => (key ?? null) === (caller.key?.name ?? null);

/** To end a phrase such as "Edited". The operator is not told that it was the operator. */
export function byWhom(name) {
  if (name === "operator") return caller.key ? " by the operator" : "";
  return name ? ` by ${name}` : "";
}

export async function watchCaller(onChange) {
  const mine = ++turn;
  clearTimeout(timer);
  const { key } = await get("/service").catch(() => caller);
  if (mine !== turn) return;
  if (key !== null) timer = setTimeout(watchCaller, AGAIN_MS, onChange);
  if (JSON.stringify(key) === JSON.stringify(caller.key)) return;
  caller.key = key;
  onChange();
}

export function forgetCaller() {
  turn++;
  clearTimeout(timer);
  delete caller.key;
}
