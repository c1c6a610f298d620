// A cart to try recommendations on.
"use strict";

const ADVICE_SHOWN = 4;
const COMPLETIONS = 20;

async function showCart() {
  const cart = place.all("cart");
  await items.lookUp(cart);
  const found = cart.length ? (await daemon.json("recommend", { item: cart, limit: ADVICE_SHOWN }))?.recommendations : [];
  if (JSON.stringify(cart) !== JSON.stringify(place.all("cart"))) return;
  fill(byId("cart-items"), ...cart.map((item) => (
    element("button", { value: item, ariaLabel: `Remove ${items.nameOf(item)}` }, `${items.nameOf(item)} ×`))));
  if (!found) return;
  const lines = found.map(({ rule }) => element("li", {}, element("b", { className: "then" }, sideText(rule, "consequent")),
    element("span", { className: "quiet" }, `${percent(rule.confidence)} of ${rule.antecedent.length ? `baskets with ${sideText(rule, "antecedent")}` : "all baskets"}`)));
  const hint = cart.length ? "There is nothing more to offer." : "Add items to see what would be offered.";
  fill(byId("advice"), ...(lines.length ? lines : [element("li", { className: "quiet" }, hint)]));
}

function changeCart(cart) {
  place.set({ cart: [...new Set(cart)] });
  byId("item").focus();
  showCart();
}

byId("cart-items").onclick = ({ target }) => {
  if (target.matches("button")) changeCart(place.all("cart").filter((item) => item !== target.value));
};

let completing;
byId("item").oninput = () => {
  clearTimeout(completing);
  completing = setTimeout(async () => {
    const found = await items.like(byId("item").value.trim());
    fill(byId("known-items"), ...found.slice(0, COMPLETIONS).map(([, name]) => new Option("", name)));
  }, TYPING_MS);
};

byId("add-item").onsubmit = async (event) => {
  event.preventDefault();
  const typed = byId("item").value.trim();
  byId("item").value = "";
  if (!typed) return;
  const known = (await items.like(typed)).find((pair) => pair.some((text) => text.toLowerCase() === typed.toLowerCase()));
  changeCart([...place.all("cart"), items.names.has(typed) || !known ? typed : known[0]]);
};
