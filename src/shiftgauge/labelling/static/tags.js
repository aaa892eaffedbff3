// The list of tags, of which a row may have any number. It stands in for the list of classes.
"use strict";

class Tags extends Choices {
  constructor(choose) {
    super(choose);
    this.save = () => this.ticked.size && choose({ name: JSON.stringify([...this.ticked]) });
    this.choose = (choice) => this.toggle(choice);
    byId("save").onclick = this.save;
    this.clear();
  }

  get typed() {
    return super.typed || this.ticked.size > 0;
  }

  toggle({ name }) {
    // A click that comes before the next row is shown would tag it unseen.
    if (byId("answers").closest("[aria-busy=true]")) return;
    if (!this.ticked.delete(name)) this.ticked.add(name);
    const scrolled = byId("search").value ? 0 : byId("choices").scrollTop;
    super.clear();
    byId("choices").scrollTop = scrolled;
  }

  command(event) {
    const saves = event.key === "Enter" && !super.typed && !event.target.closest("button");
    return saves ? this.save : super.command(event);
  }

  offered() {
    const strangers = [...(this.ticked ?? [])].filter((name) => !CLASSES.some((tag) => tag.name === name));
    return [...CLASSES, ...strangers.map((name) => ({ name }))];
  }

  another(name) {
    return ["Add “", name, "”, which the model lacks"];
  }

  list() {
    super.list();
    const ticked = [...(this.ticked ?? [])];
    this.options.forEach((option, place) => option.setAttribute("aria-checked", ticked.includes(this.listed[place].name)));
    byId("save").disabled = !ticked.length;
    byId("none").disabled = ticked.length > 0;
    byId("save").replaceChildren(ticked.length ? `Save ${counted(ticked.length, "tag")} ` : "Save ", element("kbd", {}, "↵"));
  }

  clear() {
    this.ticked = new Set();
    super.clear();
  }
}
