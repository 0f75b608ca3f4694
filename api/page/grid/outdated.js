// The cells that edits have outdated, and the way to ask them again.

import { isSampleDone, maySteer, sumOf } from "../batch/progress.js";
import { resume } from "../batch/steering.js";
import { count } from "../parts/format.js";
import { button, notice } from "../parts/parts.js";
import { listed } from "../parts/words.js";

export function outdatedNotice(view, batch, columns) {
  const total = sumOf(columns, "outdated");
  if (!total) return null;
  const names = columns.filter(({ outdated }) => outdated).map(({ name }) => name);
  const title = `Edits have outdated ${count(total, "cell")}, in ${listed.format(names)}.`;
  if (!maySteer(batch)) return notice(title, "The batch’s owner can have them asked again.");
  if (batch.status === "paused" && batch.reason !== "approval" && !isSampleDone(batch))
    return notice(title, "They are asked again when it is resumed.");
  const act = view.doing(() => resume(batch));
  return notice(title, null, button("Run the outdated cells", act, { class: "primary" }));
}
