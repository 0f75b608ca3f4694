// Chooses the screen from the address.

import { approvalsScreen } from "./approvals.js";
import { auditScreen } from "./audit/screen.js";
import { compareScreen } from "./batch/compare.js";
import { batchesScreen } from "./batch/list.js";
import { batchScreen } from "./batch/screen.js";
import { documentsScreen, setScreen } from "./documents/screen.js";
import { Problem } from "./frame/api.js";
import { forgetCaller, watchCaller } from "./frame/caller.js";
import { watchConnection } from "./frame/connection.js";
import { forgetPlace, keepScroll } from "./frame/place.js";
import { signIn, signInScreen, signOut } from "./frame/session.js";
import { drawTop } from "./frame/top.js";
import { View } from "./frame/view.js";
import { keysScreen } from "./keys/screen.js";
import { askScreen } from "./new/ask.js";
import { forgetDrafts } from "./new/draft.js";
import { uploadScreen } from "./new/upload.js";
import { runScreen } from "./run/screen.js";
import { workersScreen } from "./workers.js";

const ROUTES = [
  [/^(?:#\/?(?:older\/(\w+))?)?$/, batchesScreen],
  [/^#\/batches\/(\w+)$/, batchScreen],
  [/^#\/batches\/(\w+)\/audit$/, auditScreen],
  [/^#\/compare\/(\w+)\/(\w+)$/, compareScreen],
  [/^#\/runs\/(\w+)$/, runScreen],
  [/^#\/ask$/, askScreen],
  [/^#\/upload$/, uploadScreen],
  [/^#\/again\/(\w+)$/, uploadScreen],
  [/^#\/documents$/, documentsScreen],
  [/^#\/documents\/(\w+)$/, setScreen],
  [/^#\/approvals$/, approvalsScreen],
  [/^#\/workers$/, workersScreen],
  [/^#\/keys$/, keysScreen],
];

let view;
let shownPath;

async function route() {
  if (location.hash.startsWith("#token=")) return followSignInLink();
  if (!history.state) forgetPlace(); // Only a reload, Back and Forward find a state.
  history.replaceState({}, "");
  const [path] = location.hash.split("?");
  if (path === shownPath) return view.arrive(); // Only the query has changed.
  shownPath = path;
  const [pattern, screen] = ROUTES.find(([each]) => each.test(path)) ?? [/^/, lostScreen];
  drawTop({ onSignOut });
  watchCaller(showCaller);
  await open((view) => screen(view, ...pattern.exec(path).slice(1)));
}

function showCaller() {
  drawTop({ onSignOut });
  view.redraw();
}

async function followSignInLink() {
  const link = location.hash;
  forgetCaller();
  shownPath = null;
  history.replaceState(null, "", "#/");
  await signIn(link).then(route, (problem) => askForToken(problem.message));
}

async function onSignOut() {
  await signOut();
  forgetDrafts();
  await askForToken();
}

function askForToken(refusal) {
  shownPath = null;
  forgetCaller();
  drawTop(null);
  return open((view) => signInScreen(view, route, refusal));
}

async function open(screen) {
  const isFirst = !view;
  view?.close();
  view = new View(screen, askForToken);
  if (!isFirst) document.querySelector("main").focus({ preventScroll: true });
  await view.arrive();
}

const lostScreen = () => ({ load: () => Promise.reject(new Problem(404)) });

addEventListener("hashchange", ({ oldURL }) => {
  if (!oldURL.includes("#token=")) keepScroll(new URL(oldURL).hash);
  route();
});
addEventListener("pagehide", () => keepScroll());
history.scrollRestoration = "manual";
watchConnection();
route();
