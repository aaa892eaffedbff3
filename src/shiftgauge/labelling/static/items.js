// Showing one row. Data enters the page only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const SMALL_PICTURE = 128;

async function picture(item) {
  const image = element("img", { src: `data:image/png;base64,${item.png}`, alt: "The image to label" });
  await image.decode();
  if (Math.max(image.naturalWidth, image.naturalHeight) <= SMALL_PICTURE) {
    image.className = "pixels";
  } else {
    image.title = "Click to see it at full size, where the arrow keys pan it, or to fit it again";
    image.onclick = () => image.classList.toggle("whole");
  }
  return image;
}

function words(text, tag, blank) {
  return element(tag, { className: text.trim() ? "words" : "small", dir: "auto" }, text.trim() ? text : blank);
}

const LONG_CELL = 80, FEW_CELLS = 4, MANY_CELLS = 24;

// A long cell, such as a prompt or its answer, gets the whole width under its name.
function table(item) {
  const long = (value) => value.length > LONG_CELL || value.includes("\n");
  const prose = item.cells.length <= FEW_CELLS && item.cells.some(([, value]) => long(value));
  const line = ([name, value]) => element("tr", { className: prose || long(value) ? "long" : "" },
    element("th", { scope: "row" }, name), words(value, "td", "(empty)"));
  return element("table", { className: item.cells.length > MANY_CELLS ? "many" : "" }, ...item.cells.map(line));
}

function trace(values, channel) {
  const least = Math.min(...values), most = Math.max(...values);
  const height = (value) => (most > least ? 96 - (92 * (value - least)) / (most - least) : 50);
  const [drawing, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  drawing.setAttribute("viewBox", `0 0 ${Math.max(values.length - 1, 1)} 100`);
  drawing.setAttribute("preserveAspectRatio", "none");
  line.setAttribute("points", values.map((value, step) => `${step},${height(value).toFixed(2)}`).join(" "));
  drawing.append(line);
  const span = [least, most].map((value) => Number(value.toPrecision(3))).join(" to ");
  return element("figure", {}, element("figcaption", { className: "small" }, `Channel ${channel + 1}, from ${span}`), drawing);
}

function signal(item) {
  const hidden = item.channels - item.traces.length;
  const note = `${item.steps.toLocaleString("en")} steps of time.` + (hidden ? ` ${hidden} more channels are not shown.` : "");
  return element("div", { className: "traces" }, ...item.traces.map(trace), element("p", { className: "small" }, note));
}

function drawn(item) {
  const text = () => words(item.text, "p", "(This text is empty.)");
  const unreadable = () => element("p", { className: "words" }, `This row cannot be shown. Mend its file and reload, or skip it.\n\n${item.text}`);
  return { image: picture, text, table, signal, unreadable }[item.kind](item);
}
