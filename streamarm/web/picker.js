// A field that completes an item's name, and takes only items that exist. `find(text)` gives `items`, and perhaps the `nearest`.
"use strict";

const TYPING_MS = 120;

function picker(field, complaintId, find, onPick) {
  const list = document.body.appendChild(element("datalist", { id: `names-${document.querySelectorAll("datalist").length}` }));
  let completing, asked;
  field.setAttribute("list", list.id);
  field.autocomplete = "off";

  async function complete() {
    const typed = field.value;
    const found = await find(typed);
    if (found && typed === field.value) fill(list, ...found.items.map(({ name }) => new Option("", name)));
  }

  async function pick() {
    const typed = field.value;
    if (!typed.trim() || typed === asked) return;
    asked = typed;
    const found = await find(typed, { isWhole: true });
    asked = null;
    const known = found && wholeMatch(found.items, typed);
    if (!known) {
      const meant = found?.items[0] ?? found?.nearest;
      return tell(complaintId, found ? `No item is called “${typed}”.${meant ? ` Did you mean “${meant.name}”?` : ""}` : "That could not be looked up. Try again.");
    }
    if (typed === field.value) field.value = "";
    onPick(known.item);
  }

  field.addEventListener("input", (event) => {
    event.stopPropagation();
    tell(complaintId, "");
    clearTimeout(completing);
    completing = setTimeout(complete, TYPING_MS);
  });
  field.onchange = pick;
  field.onkeydown = (event) => {
    if (event.key === "Enter") pick();
  };
}

function wholeMatch(items, typed) {
  const tests = [(text) => text === typed, (text) => folded(text) === folded(typed)];
  return tests.map((isSame) => items.find(({ item, name }) => isSame(item) || isSame(name))).find(Boolean);
}

// A button for each item of a repeated parameter, which takes it out.
function chips(name, nameOf, before = "") {
  return place.all(name).map((item, _, all) => (
    link({ [name]: all.filter((other) => other !== item), page: 0 }, { ariaLabel: `Remove ${nameOf(item)}` }, `${before}${nameOf(item)} ×`)));
}
