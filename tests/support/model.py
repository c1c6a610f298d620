"""What the docs say that events mean, in the plainest code. Times are seconds."""

from collections import Counter


def content_of(event):
    quantities = Counter()
    for line in event.get("lines") or [{"id": item, "qty": 1} for item in event.get("items", ())]:
        quantities[line["id"]] += line["qty"]
    return quantities, {key: str(value) for key, value in event.get("attrs", {}).items() if value is not None}


class Model:
    def __init__(self):
        self.baskets = []
        self.by_id = {}
        self.newest = None
        self.outcomes = Counter()

    def apply(self, event, arrival, baskets=None, seconds=None):
        """The window's length, in `baskets` or `seconds`, decides what is late."""
        outcome = self._outcome(event, arrival)
        if outcome in ("counted", "replaced"):
            basket = self.baskets[-1] if outcome == "counted" else self.by_id[event["id"]]
            is_too_old = seconds and basket["time"] <= self.newest - seconds
            outcome = "late" if is_too_old or (baskets and basket["place"] <= len(self.baskets) - baskets) else outcome
        self.outcomes[outcome] += 1
        return outcome

    def window(self, baskets=None, seconds=None):
        return [basket["items"] for basket in self.records(baskets, seconds)]

    def records(self, baskets=None, seconds=None):
        chosen = self.baskets[-baskets:] if baskets else self.baskets
        return [b for b in chosen if not b["void"] and (seconds is None or b["time"] > self.newest - seconds)]

    def _outcome(self, event, arrival):
        known = self.by_id.get(event.get("id"))
        content = {"items": set(event.get("items", ())), "version": event.get("version", 0), "event": event}
        if known and known["void"]:
            return "duplicate" if event.get("void") else "voided"
        if event.get("void"):
            self.by_id.setdefault(event["id"], {})["void"] = True
            return "voided"
        if known and content["version"] > known["version"]:
            known.update(content)
            return "replaced"
        if known:
            first = known["event"]
            is_apart = "ts" in event and "ts" in first and abs(event["ts"] - first["ts"]) > 3600
            differs = is_apart or content_of(event) != content_of(first)
            return "conflict" if differs and content["version"] == known["version"] else "duplicate"

        time = min(event.get("ts", arrival), arrival)
        self.newest = max(time, self.newest or 0)
        self.baskets.append({**content, "time": time, "place": len(self.baskets) + 1, "void": False})
        if "id" in event:
            self.by_id[event["id"]] = self.baskets[-1]
        return "counted"
