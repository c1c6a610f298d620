// A cart to try recommendations on.
"use strict";

const OFFERS_AT_ONCE = 10;

let offersWanted = OFFERS_AT_ONCE;

// Gives whether the cart is up to date.
async function showCart() {
  const cart = place.all("cart");
  const drawChips = () => fill(byId("cart-items"), ...chips("cart", items.nameOf));
  if (byId("advice").dataset.cart !== JSON.stringify(cart)) byId("advice").ariaBusy = "true";
  drawChips();
  await items.lookUp(cart);
  const answer = cart.length ? await daemon.json("recommend", { item: cart, limit: offersWanted + 1 }) : { recommendations: [] };
  if (!answer || JSON.stringify(cart) !== JSON.stringify(place.all("cart"))) return false;
  const lines = answer.recommendations.slice(0, offersWanted).map(({ rule }) => element("li", {},
    element("b", { className: "then" }, sideText(rule, "consequent")),
    quiet(`${percent(rule.confidence)} of ${rule.antecedent.length ? `baskets with ${sideText(rule, "antecedent")}` : "all baskets"}`)));
  const unknown = (answer.unknown ?? []).map((item) => element("li", { className: "bad" }, `No item is called “${item}”.`));
  const hint = cart.length ? "There is nothing more to offer." : "Add items to see what would be offered.";
  drawChips();
  fill(byId("advice"), ...unknown, ...(lines.length ? lines : [quiet(hint, "li")]));
  Object.assign(byId("advice"), { ariaBusy: "false" }).dataset.cart = JSON.stringify(cart);
  if (answer.recommendations.length <= offersWanted && document.activeElement === byId("more-advice")) byId("item").focus();
  byId("more-advice").hidden = answer.recommendations.length <= offersWanted;
  return true;
}

picker(byId("item"), "no-item", items.find, (item) => place.go({ cart: [...new Set([...place.all("cart"), item])] }));
byId("cart-items").onclick = () => byId("item").focus();
byId("more-advice").onclick = () => {
  offersWanted += OFFERS_AT_ONCE;
  showCart();
};
