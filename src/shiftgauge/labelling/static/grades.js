// A field for the row's grade, or one for each of two systems. It stands in for the list of classes.
"use strict";

const MOST_BUTTONS = 11;

class Grades {
  constructor(choose) {
    this.choose = choose;
    this.fields = [...document.querySelectorAll("#answers input")];
    const { low, high } = byId("answers").dataset, count = high - low + 1;
    const few = Number.isInteger(Number(low)) && Number.isInteger(count) && count <= MOST_BUTTONS;
    const steps = few ? Array.from({ length: count }, (_, step) => String(Number(low) + step)) : [];
    for (const field of this.fields) {
      const button = (grade) => element("button", { type: "button", tabIndex: -1, onclick: () => this.take(field, grade) }, grade);
      field.nextElementSibling.append(...steps.map(button));
    }
    byId("save").onclick = () => this.enter();
  }

  static shown(label) {
    return label.replace("|", " and ");
  }

  get typed() {
    return this.fields.some((field) => field.value);
  }

  take(field, grade) {
    // A click that comes before the next row is shown would grade it unseen.
    if (field.closest("[aria-busy=true]")) return;
    field.value = grade;
    this.enter();
  }

  // No digit answers by itself, since 3 may be the start of 3.5.
  enter() {
    const empty = this.fields.find((field) => !field.value.trim());
    if (empty) empty.focus();
    else this.choose({ name: this.fields.map((field) => field.value).join("|") });
  }

  command(event) {
    return event.key === "Enter" && this.fields.includes(event.target) ? () => this.enter() : null;
  }

  focus() {
    if (!this.fields.includes(document.activeElement)) (this.fields.find((field) => !field.value) ?? this.fields[0]).focus();
  }

  clear() {
    for (const field of this.fields) field.value = "";
    document.activeElement?.blur();
  }
}
