"""What the docs say that events mean, in the plainest code. Times are seconds."""

from collections import Counter


class Model:
    def __init__(self):
        self.baskets = []
        self.by_id = {}
        self.newest = None
        self.has_timestamps = False
        self.outcomes = Counter()

    def apply(self, event, arrival, seconds=None):
        """`seconds` is the length of a time window, which decides what is late."""
        outcome = self._outcome(event, arrival, seconds)
        self.outcomes[outcome] += 1
        return outcome

    def window(self, baskets=None, seconds=None):
        return [basket["items"] for basket in self.records(baskets, seconds)]

    def records(self, baskets=None, seconds=None):
        chosen = self.baskets[-baskets:] if baskets else self.baskets
        return [b for b in chosen if not b["void"] and (seconds is None or b["time"] > self.newest - seconds)]

    def _outcome(self, event, arrival, seconds):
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
            differs = content["version"] == known["version"] and content["items"] != known["items"]
            return "conflict" if differs else "duplicate"

        if "ts" in event:
            time, self.has_timestamps = min(event["ts"], arrival), True
        else:
            time = self.newest if self.has_timestamps else max(arrival, self.newest or 0)
        self.newest = max(time, self.newest or 0)
        self.baskets.append({**content, "time": time, "void": False})
        if "id" in event:
            self.by_id[event["id"]] = self.baskets[-1]
        return "late" if seconds and time <= self.newest - seconds else "counted"
