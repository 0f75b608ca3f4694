// A running batch's throughput over time.

import { h } from "../frame/dom.js";
import { duration, number } from "../parts/format.js";
import { card } from "../parts/parts.js";
import { isWaiting } from "./progress.js";

const COLUMNS = 40;

/** Each point says how many runs had ended by its time. */
export function throughput(batch, points) {
  if (!points.at(-1)?.ended) {
    return card("Throughput", null, h("p.blank", "The chart begins when the first run ends."));
  }
  const start = points[0].time;
  const span = Math.max(Date.now() / 1000 - start, points.at(-1).time - start, 0.001);
  const rates = Array.from({ length: COLUMNS }, (_, column) => {
    const [from, to] = [column, column + 1].map((n) =>
      endedBy(start + (span * n) / COLUMNS, points),
    );
    return ((to - from) * COLUMNS) / span;
  });
  const [unit, scale] = Math.max(...rates) < 2 ? ["minute", 60] : ["second", 1];
  const rate = (perSecond) => `${number(perSecond * scale)} runs a ${unit}`;
  const top = roundedUp(Math.max(...rates) * scale);

  const column = (perSecond, position) => {
    const height = (100 * perSecond * scale) / top;
    const box = {
      x: (100 * position + 12) / COLUMNS,
      width: 76 / COLUMNS,
      y: 100 - height,
      height,
    };
    const shares = Object.entries(box).map(([name, value]) => [name, `${value}%`]);
    return h("rect", { ...Object.fromEntries(shares), rx: 2 }, h("title", rate(perSecond)));
  };
  const rule = (y) => h("line", { x2: "100%", y1: y, y2: y });
  const label = `At most ${rate(Math.max(...rates))}, over ${duration(span)}`;
  return card(
    "Throughput",
    h(
      "span.muted",
      isWaiting(batch)
        ? "Waiting"
        : batch.runs_per_s
          ? `${rate(batch.runs_per_s)} now`
          : `runs a ${unit}`,
    ),
    h(
      "div.chart",
      h(
        "div.y-axis",
        [top, top / 2, 0].map((value) => h("span", number(value))),
      ),
      h(
        "svg",
        { role: "img", "aria-label": label },
        ["0", "50%", "100%"].map(rule),
        rates.map(column),
      ),
      h(
        "div.x-axis",
        ["start", duration(span / 2), duration(span)].map((text) => h("span", text)),
      ),
    ),
  );
}

function endedBy(time, points) {
  const next = points.findIndex((point) => point.time > time);
  if (next < 1) return next ? points.at(-1).ended : 0;
  const [from, to] = [points[next - 1], points[next]];
  return from.ended + ((to.ended - from.ended) * (time - from.time)) / (to.time - from.time);
}

function roundedUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value));
  return magnitude * ([1, 2, 3, 4, 6, 8].find((digit) => digit * magnitude >= value) ?? 10);
}
