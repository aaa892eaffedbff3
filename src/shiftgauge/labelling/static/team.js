// Who is labelling, and the labels of a row that is being settled.
"use strict";

// A tab keeps its own name, so that two people can share a browser.
let labeller = sessionStorage.getItem("labeller") ?? byId("name").value;
byId("name").value = labeller;

function rename() {
  labeller = byId("name").value.trim();
  sessionStorage.setItem("labeller", labeller);
  byId("name").blur();
}

function showTeam(status, settling) {
  byId("names").replaceChildren(...status.names.map((value) => element("option", { value })));
  byId("ask-name").hidden = !status.needs_name;
  if (status.needs_name) byId("name").focus();
  byId("team").replaceChildren(...status.team.map((line) => element("p", {}, line)));
  byId("settle").hidden = status.needs_name || !status.conflicts;
  byId("settle").textContent = settling ? "Back to labelling" : `Settle ${counted(status.conflicts, "conflict")}`;
}

function showDisputed(labels, shown, choose) {
  const offer = ({ by, label }) => element("button", { type: "button", onclick: () => choose({ name: label }) },
    element("bdi", {}, by || "Unnamed"), " said “", element("bdi", {}, shown(label)), "”");
  byId("disputed").hidden = !labels.length;
  byId("said").replaceChildren(...labels.map(offer));
}
