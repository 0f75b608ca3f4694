// The workers, and the way to Flower.

import { get } from "./frame/api.js";
import { h } from "./frame/dom.js";
import { compact, number } from "./parts/format.js";
import { bar, empty, heading, table } from "./parts/parts.js";

const COLUMNS = [
  ["Worker", "name"],
  ["Agents", "agents"],
  ["Load", "progress"],
];
const FLOWER = [
  "Flower asks you to sign in. The user is ",
  h("code", "askq"),
  ", and the password is this service’s token, which is the end of your sign-in link. Whoever runs Flower may have set others.",
];

export function workersScreen() {
  const render = ([{ items }, { flower_url, version }]) => [
    heading({ title: "Workers", below: [`askq ${version}`], actions: flower(flower_url) }),
    flower_url && h("p.muted", FLOWER),
    h(
      "section.card",
      items.length
        ? table("workers", COLUMNS, items.map(row))
        : empty("No workers", "Whoever runs this service can start one."),
    ),
  ];
  return {
    load: () => Promise.all([get("/workers"), get("/service")]),
    render,
    isLive: () => true,
  };
}

function flower(href) {
  return href && h("a.button", { href, target: "_blank", rel: "noreferrer" }, "Open Flower ↗");
}

function row({ name, owner, agents, running, concurrency, rpm, tpm, problem }) {
  const load = `${number(running)} of ${number(concurrency)} slots in use`;
  const notes = [
    problem,
    owner && "Serves one command only",
    rpm && `${compact(rpm)} requests a minute`,
    tpm && `${compact(tpm)} tokens a minute`,
  ];
  const cells = [
    [h("strong", name), h("small", notes.filter(Boolean).join(" · "))],
    agents.map(agent),
    [bar(load, concurrency, [["running", running]]), h("small", load)],
  ];
  return { key: name, cells };
}

const agent = ({ name, model, tools }) =>
  h("div", name, h("span.muted", ` · ${model}`), h("small", tools.join(", ") || "No tools"));
