// Where a person was at each address, so that a reload and Back find it: `{ top, inner, picked }`.

const nameOf = (hash) => `place ${hash}`;

export const placeAt = (hash = location.hash) =>
  JSON.parse(sessionStorage.getItem(nameOf(hash))) ?? {};

export function keepPlace(changes, hash = location.hash) {
  sessionStorage.setItem(nameOf(hash), JSON.stringify({ ...placeAt(hash), ...changes }));
}

/** A screen may have one part that scrolls by itself. */
export const scroller = () => document.querySelector(".scroller");

export function keepScroll(hash) {
  const { scrollLeft, scrollTop } = scroller() ?? {};
  keepPlace({ top: scrollY, inner: { left: scrollLeft, top: scrollTop } }, hash);
}

/** For an address that is come to anew. */
export const forgetPlace = () => sessionStorage.removeItem(nameOf(location.hash));
