// The page moves on only when the server says that the answer is on disk.
"use strict";

const main = document.querySelector("main");
const Answers = !byId("search") ? Grades : byId("save") ? Tags : Choices;
const choose = ({ name, other }) => answer({ do: "label", label: name, other });
const choices = new Answers(choose);
// Undo takes back this tab's answers, and then those that its labeller gave before it was opened.
let given = JSON.parse(sessionStorage.getItem(location.search) ?? "null");
let row = null, readable = false, decided = false, goOn = false, settling = false, busy = false;

async function asked(action) {
  const body = JSON.stringify({ settles: settling, ...action, go_on: goOn, labeller: labeller || null });
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const response = await fetch(`act${location.search}`, request).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (response?.ok && reply) return reply;
  const gone = "The server does not answer. Start shiftgauge label again if it has stopped, and open the new address that it prints.";
  throw new Error(`${reply?.error ?? gone} Your earlier labels are saved.`);
}

// While one action is out, answers are dropped: they would label a row that nobody has seen.
// What is typed is kept, as the start of the next row's search or grade.
async function act(action) {
  if (busy) return;
  main.setAttribute("aria-busy", (busy = true));
  if (action.do !== "look" || settling || action.settles) choices.clear();
  try {
    const reply = await asked(action);
    remember(action, reply);
    await show(reply);
  } catch (error) {
    showProblem(action.do === "look" ? error.message : `That may not have been saved. ${error.message}`);
  } finally {
    main.setAttribute("aria-busy", (busy = false));
  }
}

function remember(action, reply) {
  given ??= reply.given;
  if (action.do === "undo") given.pop();
  if (reply.saved) given.push(reply.saved);
  sessionStorage.setItem(location.search, JSON.stringify(given));
  byId("undo").disabled = !given.length;
  const { saved, undone } = reply;
  const done = saved?.label ? [`${saved.settles ? "Settled" : "Saved"}: row ${saved.row} is “`, element("bdi", {}, Answers.shown(saved.label)), "”."] : [`Skipped row ${saved?.row}.`];
  byId("saved").replaceChildren(...(saved ? done : undone ? [`Undone. Row ${action.row} is open again.`] : []));
}

async function show(reply) {
  const halted = reply.item?.kind === "halted";
  row = null;
  const shown = reply.item && !halted ? await drawn(reply.item) : null;
  readable = Boolean(shown) && reply.item.kind !== "unreadable";
  if (shown) {
    row = reply.row;
    byId("item").replaceChildren(shown);
    byId("row").textContent = `Row ${row}`;
  }
  byId("work").hidden = byId("skip").hidden = !shown;
  byId("answers").hidden = !readable;
  byId("item").scrollTop = 0;
  if (!readable) choices.clear();
  decided = settled(reply.status);
  settling = reply.disputed.length > 0;
  showStatus(reply.status, Boolean(reply.item));
  showTeam(reply.status, settling);
  showDisputed(reply.disputed, Answers.shown, choose);
  if (reply.status.has_estimate) refreshEstimate(reply.status.bounds);
  showProblem(halted ? reply.item.text : reply.note);
  window.scrollTo(0, 0);
}

function showProblem(text) {
  byId("problem").hidden = !text;
  byId("problem").textContent = text ?? "";
  if (text) window.scrollTo(0, 0);
}

function answer(action) {
  if (row !== null && (readable || action.do === "skip")) act({ ...action, row });
}

// While settling, a skip only moves on to the next conflict.
const skip = () => (settling ? act({ do: "look", row }) : answer({ do: "skip" }));
const settle = () => act({ do: "look", settles: !settling });
const undo = () => given?.length && act({ do: "undo", ...given.at(-1) });

// Rows come after the verdict only to one who has seen it and asks for more.
function carryOn(action) {
  goOn = decided;
  act({ do: action });
}

const PANS = { ArrowLeft: [-80, 0], ArrowRight: [80, 0], ArrowUp: [0, -80], ArrowDown: [0, 80] };
const zoomedImage = () => document.querySelector("#work:not([hidden]) img.whole");

function commandFor(event) {
  const key = event.key;
  if (key in PANS && !choices.typed) {
    if (zoomedImage()) return Object.assign(() => byId("item").scrollBy(...PANS[key]), { repeats: true });
    // The browser pans a page that was pinched larger, and extends a selection with Shift.
    if (visualViewport.scale > 1.01 || event.shiftKey) return null;
    if (key === "ArrowLeft") return undo;
    if (key === "ArrowRight") return skip;
  }
  if (!readable) return null;
  if (key === "Escape") return () => {
    if (!choices.typed) zoomedImage()?.classList.remove("whole");
    choices.clear();
  };
  return choices.command(event);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target === byId("name")) return;
  const command = commandFor(event);
  if (command) {
    event.preventDefault();
    // A key that is held down gives one answer, not one for every row.
    if (!event.repeat || command.repeats) command();
  } else if (event.repeat && event.key === "Enter") {
    event.preventDefault();
  } else if (readable && /^\S$/u.test(event.key)) {
    choices.focus();
  }
});

// The second half of a double click or tap would answer the next row, unseen. Not every browser counts taps.
const DOUBLE_MILLISECONDS = 500, DOUBLE_PIXELS = 30;
let lastPress = null;

function dropDouble(event) {
  if (!event.detail) return;
  const soon = lastPress && event.timeStamp - lastPress.timeStamp < DOUBLE_MILLISECONDS;
  const near = lastPress && Math.hypot(event.clientX - lastPress.clientX, event.clientY - lastPress.clientY) < DOUBLE_PIXELS;
  const double = lastPress && (event.detail > 1 || (soon && near));
  lastPress = double || event.target.closest("button, [role=option]:not([aria-checked])") ? event : null;
  if (!double) return;
  event.stopPropagation();
  event.target.closest("button")?.blur();
}

document.addEventListener("click", dropDouble, { capture: true });
const buttons = { skip, undo, settle, revisit: () => carryOn("revisit"), "go-on": () => carryOn("look"), "take-over": () => carryOn("take_over") };
for (const [id, command] of Object.entries(buttons)) {
  byId(id).onclick = (event) => {
    // Otherwise a later Enter or space would press the button again.
    if (event.detail) event.currentTarget.blur();
    command();
  };
}
byId("name").onchange = async () => {
  rename();
  while (busy) await new Promise((resume) => setTimeout(resume, 50));
  given = null;
  choices.clear();
  act({ do: "look" });
};
document.addEventListener("visibilitychange", () => document.hidden || choices.typed || settling || act({ do: "look" }));
act({ do: "look" });
