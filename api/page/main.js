// Chooses the screen from the address.

import { Problem } from "./api.js";
import { batchScreen } from "./batch.js";
import { batchesScreen } from "./batches.js";
import { newScreen } from "./new.js";
import { runScreen } from "./run.js";
import { signIn, signInScreen, signOut } from "./session.js";
import { drawTop } from "./top.js";
import { View } from "./view.js";
import { workersScreen } from "./workers.js";

const ROUTES = [
  [/^(?:#\/?(?:older\/(\w+))?)?$/, batchesScreen],
  [/^#\/batches\/(\w+)$/, batchScreen],
  [/^#\/runs\/(\w+)$/, runScreen],
  [/^#\/(ask|upload)$/, newScreen],
  [/^#\/workers$/, workersScreen],
];

const scrolled = new Map();
let view;

async function route() {
  if (location.hash.startsWith("#token=")) return followSignInLink();
  const [pattern, screen] = ROUTES.find(([each]) => each.test(location.hash)) ?? [/^/, lostScreen];
  const [, argument] = pattern.exec(location.hash);
  const top = history.state ? scrolled.get(location.hash) : 0;
  history.replaceState({ ...history.state }, "");
  drawTop({ onSignOut: () => signOut().then(() => askForToken()) });
  await open((view) => screen(view, argument));
  scrollTo(0, top);
}

async function followSignInLink() {
  const link = location.hash;
  history.replaceState(null, "", "#/");
  await signIn(link).then(route, (problem) => askForToken(problem.message));
}

function askForToken(refusal) {
  drawTop(null);
  return open(() => signInScreen(route, refusal));
}

async function open(screen) {
  const isFirst = !view;
  view?.close();
  view = new View(screen, askForToken);
  if (!isFirst) document.querySelector("main").focus({ preventScroll: true });
  await view.refresh();
  document.querySelector("main [data-focus]")?.focus();
}

const lostScreen = () => ({ load: () => Promise.reject(new Problem(404)) });

addEventListener("hashchange", ({ oldURL }) => {
  scrolled.set(new URL(oldURL).hash, scrollY);
  route();
});
history.scrollRestoration = "manual";
route();
