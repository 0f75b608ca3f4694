// A passing word on what an action did.

const SHOWN_MS = 6000;
const element = document.querySelector("#toast");
let timer;

export function toast(text) {
  element.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => (element.textContent = ""), SHOWN_MS);
}
