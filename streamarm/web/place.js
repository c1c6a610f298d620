// All state that is worth a link lives in the URL, where there is one: a notebook's frame has none.
"use strict";

const place = {
  parameters: new URLSearchParams(location.search),
  listeners: [],

  get: (name) => place.parameters.get(name) ?? "",
  all: (name) => place.parameters.getAll(name),
  isOn: (name) => !["", "false", "0", "no", "off"].includes(place.get(name).toLowerCase()),

  // What the user does is a step that Back undoes. Further keys in one field, and our own corrections, amend the step.
  go(changes, { isAmending = false, typedIn = null } = {}) {
    const { parameters } = place;
    const before = String(parameters);
    for (const [name, value] of Object.entries(changes)) {
      parameters.delete(name);
      for (const each of [value].flat().filter(Boolean)) parameters.append(name, each);
    }
    const method = isAmending || (typedIn && typedIn === place.typedIn) || before === String(parameters) ? "replaceState" : "pushState";
    if (location.protocol !== "about:") history[method](null, "", parameters.size ? `?${parameters}` : location.pathname);
    place.announce(typedIn);
  },

  announce(typedIn) {
    place.typedIn = typedIn;
    for (const listener of place.listeners) listener(Boolean(typedIn));
  },
};

addEventListener("popstate", () => {
  place.parameters = new URLSearchParams(location.search);
  place.announce(null);
});
document.addEventListener("click", ({ target }) => {
  const changes = target.closest("[data-go]")?.dataset.go;
  if (changes) place.go(JSON.parse(changes));
});
