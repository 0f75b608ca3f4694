// The single keys that act on a table, and what is typed while its next page loads.

import { h } from "../frame/dom.js";
import { toast } from "../frame/toast.js";

/** These type nothing, and stay the browser's. */
const SILENT = /^(Shift|Control|Alt|AltGraph|Meta|CapsLock|F\d+)$/;

export const isShortcut = ({ target, ctrlKey, metaKey, altKey }) =>
  !(target.closest("form, dialog, input, select") || ctrlKey || metaKey || altKey);

/** `all` says what each key does. */
export const keyList = (all) =>
  h(
    "span.keys",
    Object.entries(all).map(([key, does]) => h("span", h("kbd", key), ` ${does}`)),
  );

/**
 * Returns a function that awaits a page, as a promise of whether it has come. Keys that are typed
 * meanwhile are meant for that page, and are played on it.
 */
export function typingAhead({ signal }) {
  const held = [];
  let isHolding = false;

  function hold(event) {
    const isTheBrowsers = !held.length && (event.ctrlKey || event.metaKey);
    if (!isHolding || isTheBrowsers || SILENT.test(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) held.push(event);
  }

  addEventListener("keydown", hold, { capture: true, signal });
  return async (coming) => {
    isHolding = true;
    const hasCome = await coming.finally(() => (isHolding = false));
    // A key may itself turn the page, and the others then wait for that one.
    while (held.length && !isHolding && !signal.aborted) {
      if (hasCome && play(held)) continue;
      held.length = 0;
      toast("The last keys that you typed while the page was loading were not taken.");
    }
  };
}

/** Takes the next from the list. Returns false for a key whose work only a browser can do. */
function play(events) {
  const [event, box] = [events.shift(), document.activeElement];
  const isTaken = !box.dispatchEvent(new KeyboardEvent("keydown", event));
  if (isTaken || !box.closest("form, input")) return true;
  if (!isText(event)) return playCommand(event, box);
  let text = event.key;
  while (events.length && isText(events[0])) text += events.shift().key;
  if (!box.options) return document.execCommand("insertText", false, text);
  const option = [...box.options].find(({ value }) =>
    value.toLowerCase().startsWith(text.toLowerCase()),
  );
  if (option) option.selected = true;
  return option && box.dispatchEvent(new Event("input"));
}

/** AltGr comes as Ctrl and Alt. */
const isText = ({ key, ctrlKey, altKey, metaKey }) =>
  key.length === 1 && !metaKey && (altKey || !ctrlKey);

function playCommand({ key, shiftKey, ctrlKey, metaKey }, box) {
  const boxes = [...(box.form?.elements ?? [])];
  const act = {
    "Ctrl+a": () => document.execCommand("selectAll"),
    Backspace: () => document.execCommand("delete"),
    Enter() {
      if (box.matches("textarea")) document.execCommand("insertLineBreak");
      else if (box.matches("button")) box.click();
      else box.form.requestSubmit();
    },
    Tab() {
      boxes[boxes.indexOf(box) + (shiftKey ? -1 : 1)]?.focus();
      if (document.activeElement.matches("input")) document.activeElement.select();
    },
  }[ctrlKey || metaKey ? `Ctrl+${key}` : key];
  act?.();
  return Boolean(act);
}
