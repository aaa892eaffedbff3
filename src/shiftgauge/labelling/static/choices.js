// The list of classes, narrowed by what is typed.
"use strict";

const CLASSES = JSON.parse(byId("classes").textContent);
const MOST_LISTED = 300;
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const joined = (text) => folded(text).replace(/[\s\p{Pc}\p{Pd}./]/gu, "");
const numberIn = (text) => Number(text.replace(",", "."));

// An exact name comes first, then the names that start with the query, then those that hold it.
// At each step, `top_up` is found as `top-up` too, but after any name that is spelt as typed.
function matches(query) {
  const spellings = [folded, joined].filter((spelt) => spelt(query));
  const either = (fits) => spellings.map((spelt) => (name) => fits(spelt(name), spelt(query)));
  const tests = [
    (name) => name === query,
    (name) => numberIn(name) === numberIn(query),
    ...either((name, wanted) => name === wanted),
    ...either((name, wanted) => name.startsWith(wanted)),
    ...either((name, wanted) => name.includes(wanted)),
  ];
  return [...new Set(tests.flatMap((test) => CLASSES.filter(({ name }) => test(name))))];
}

// Part of a word stands for the word, but 20 does not stand for 120.
function standsFor(query, name) {
  const [typed, named] = [query, name].map(numberIn);
  return Number.isNaN(typed) || Number.isNaN(named) || typed === named;
}

class Choices {
  constructor(choose) {
    this.choose = choose;
    byId("search").oninput = () => this.list();
    byId("none").onclick = () => choose({ name: byId("answers").dataset.none, other: true });
    this.list();
  }

  static shown(label) {
    return label;
  }

  get typed() {
    return Boolean(byId("search").value);
  }

  focus() {
    byId("search").focus();
  }

  command(event) {
    const typing = event.target === byId("search"), key = event.key;
    if (typing && (key === "ArrowDown" || key === "ArrowUp")) {
      return Object.assign(() => this.move(key === "ArrowDown" ? 1 : -1), { repeats: true });
    }
    if (typing) return key === "Enter" ? () => this.enter() : null;
    if (key === "/") return () => this.focus();
    // On some layouts, such as the French one, the digits' keys give other characters.
    const digit = /^\d$/.test(key) ? key : event.shiftKey ? undefined : /^Digit(\d)$/.exec(event.code)?.[1];
    const keyed = CLASSES.find((choice) => choice.key === digit);
    if (keyed) return () => this.choose(keyed);
    // A digit that is no class's key is a slip, and must not turn the next keys into a search.
    return digit && CLASSES[0].key ? () => {} : null;
  }

  list() {
    const query = byId("search").value.trim(), found = query ? matches(query) : this.offered();
    this.listed = found.slice(0, MOST_LISTED);
    if (query && !found.some(({ name }) => name.toLowerCase() === query.toLowerCase())) {
      this.listed.push({ name: query, other: true });
    }
    this.options = this.listed.map((choice, place) => this.option(choice, place, !query));
    const hidden = found.length - MOST_LISTED;
    const more = hidden > 0 ? [element("p", { className: "small" }, `Type to search ${hidden.toLocaleString("en")} more.`)] : [];
    byId("choices").replaceChildren(...this.options, ...more);
    byId("choices").scrollTop = 0;
    // A name that matches no class counts as the model's mistake, so a slip must not enter it.
    this.select(query && found.length && standsFor(query, found[0].name) ? 0 : -1);
  }

  offered() {
    return CLASSES;
  }

  another(name) {
    return ["None of these: record “", name, "” as another class"];
  }

  option(choice, place, keyed) {
    const name = element("bdi", {}, choice.name);
    const parts = choice.other ? [element("span", {}, ...this.another(name))] : [name];
    if (keyed && choice.key) parts.unshift(element("kbd", {}, choice.key));
    const option = element("div", { id: `choice-${place}`, onclick: () => this.choose(choice) }, ...parts);
    option.setAttribute("role", "option");
    return option;
  }

  select(place) {
    this.place = place;
    this.options.forEach((option, other) => option.setAttribute("aria-selected", other === place));
    byId("search").setAttribute("aria-activedescendant", this.options[place]?.id ?? "");
    this.options[place]?.scrollIntoView({ block: "nearest" });
  }

  move(step) {
    this.select(Math.min(Math.max(this.place + step, 0), this.listed.length - 1));
  }

  enter() {
    if (this.place >= 0) this.choose(this.listed[this.place]);
  }

  clear() {
    byId("search").value = "";
    byId("search").blur();
    this.list();
  }
}
