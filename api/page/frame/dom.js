// Describe elements with `h`, and `draw` them. A redraw touches only what has changed, so focus,
// selection and typed text survive it. Strings only ever become text nodes, never markup.

const SVG = "http://www.w3.org/2000/svg";
/** What a person can change, and no attribute then reflects. */
const STATES = { input: ["value", "checked"], textarea: ["value"], select: ["value"] };
const drawn = new WeakMap();

/** `h("a.button", { href }, "Text")`. The attributes are optional; `key` names one of a list. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const given = children[0]?.constructor === Object && !children[0].tag ? children.shift() : {};
  const { key, ...attributes } = given;
  attributes.class = [...classes, given.class].filter(Boolean).join(" ") || null;
  return { tag, key, attributes, children };
}

export function draw(parent, ...children) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  for (const [name, child] of named(children, "")) {
    const node = before.get(name)?.node ?? create(parent, child);
    update(node, child, before.get(name)?.child);
    after.set(name, { node, child });
  }
  for (const [name, { node }] of before) if (!after.has(name)) node.remove();
  let place = parent.firstChild;
  for (const { node } of after.values()) {
    if (node === place) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
  drawn.set(parent, after);
}

/** A child that is left out still takes up its position, so its siblings keep their names. */
function* named(children, path) {
  for (const [position, child] of children.entries()) {
    if (Array.isArray(child)) yield* named(child, `${path}${position}/`);
    else if (child) yield [`${path}${child.key ?? position} ${child.tag}`, child];
  }
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  return document.createElementNS(tag === "svg" ? SVG : parent.namespaceURI, tag);
}

function update(node, child, old) {
  if (child === old) return;
  if (!child.tag) return void (node.data = child);
  const state = STATES[child.tag] ?? [];
  for (const name of Object.keys({ ...old?.attributes, ...child.attributes })) {
    const value = child.attributes[name];
    if (value === old?.attributes[name] || state.includes(name)) continue;
    if (name.startsWith("on")) node[name] = value && ((event) => void value(event));
    else if (value == null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
  draw(node, ...child.children);
  for (const name of state) {
    const value = child.attributes[name];
    if (value !== undefined && node[name] !== value) node[name] = value;
  }
}
