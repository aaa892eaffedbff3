// The interval, the counts, and the word to stop.
"use strict";

const exactly = (share) => `${Number((share * 100).toPrecision(6))}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const resultOf = (status) => `The ${status.subject} is between ${status.ends.join(" and ")}`;
const settled = (status) => status.verdict === "deploy" || status.verdict === "reject";

const placeOn = ([least, most], value) => (100 * (value - least)) / (most - least);

function showBar(id, bounds, { low, high }) {
  Object.assign(byId(id).style, { left: `${placeOn(bounds, low)}%`, right: `${100 - placeOn(bounds, high)}%` });
}

function showInterval(status) {
  const [least, most, required] = status.marks, mark = placeOn(status.bounds, status.require);
  byId("interval").textContent = resultOf(status);
  showBar("bar", status.bounds, status);
  byId("left-end").textContent = least;
  byId("right-end").textContent = most;
  byId("mark").hidden = status.require === null;
  byId("mark").style.left = `${mark}%`;
  byId("mark").classList.toggle("late", mark > 50);
  byId("mark-text").textContent = `Required: ${required}`;
}

function outlook(status) {
  if (settled(status) || !status.rows_left) return "";
  if (status.budget !== null) return `${counted(status.rows_left, "row")} to go.`;
  if (status.require === null) return "No requirement was set, so stop when the interval is narrow enough for you.";
  return status.labels_needed ? `Roughly ${status.labels_needed.toLocaleString("en")} more to a verdict.` : "";
}

function ending(status) {
  const result = resultOf(status), required = `the required ${status.marks[2]}`;
  const [meets, misses] = status.higher_is_better ? ["reaches", "falls short of"] : ["stays within", "exceeds"];
  if (status.verdict === "deploy") return ["✓", "You can stop. The verdict is: deploy.", `${result}, which ${meets} ${required}.`];
  if (status.verdict === "reject") return ["✕", "You can stop. The verdict is: do not deploy.", `${result}, which ${misses} ${required}.`];
  if (status.holders.length) return ["…", "No rows are left for you.", `The rest are out with ${status.holders.join(", ")}. ${result} so far.`];
  if (status.conflicts) return ["?", "No rows are left, but some must be settled.", `${result} so far.`];
  if (status.verdict === "label") return ["?", "No rows are left, and the verdict is still open.", `${result}, which spans ${required}.`];
  return ["–", "You can stop. No rows are left.", `${result}.`];
}

function showStatus(status, working) {
  showInterval(status);
  const skips = status.skipped ? ` and ${counted(status.skipped, "skip")}` : "";
  byId("counts").textContent = `Guaranteed at the ${exactly(status.level)} level, from ${counted(status.labelled, "label")}${skips}. ${outlook(status)}`;
  byId("warnings").replaceChildren(...status.warnings.map((warning) => element("li", {}, warning)));
  byId("revisit").hidden = !status.skipped || status.needs_name;
  byId("revisit").textContent = `Look again at ${counted(status.skipped, "skipped row")}`;

  const [sign, title, text] = ending(status);
  byId("ending").hidden = status.needs_name || (working && !settled(status));
  byId("ending").className = status.verdict ?? "";
  byId("sign").textContent = sign;
  byId("ending-title").textContent = title;
  byId("ending-text").textContent = `${text} Every label is saved, and you may close this page.`;
  byId("go-on").hidden = working || !settled(status) || !status.rows_left;
  byId("take-over").hidden = working || settled(status) || !status.holders.length;
}
