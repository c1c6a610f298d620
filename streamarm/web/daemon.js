// Requests to the daemon. A failed one gives null, and the page carries on.
"use strict";

const daemon = {
  onProblem: () => {},

  async request(path, query, signal) {
    const given = Object.entries({ view: place.get("view"), ...query });
    const parameters = new URLSearchParams(given.flatMap(([name, value]) => (
      [value].flat().filter((each) => each || each === 0).map((each) => [name, each]))));
    const token = sessionStorage.getItem("token");
    try {
      const response = await fetch(`v1/${path}?${parameters}`, { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} });
      if (response.ok) return response;
      this.onProblem(response.status, (await response.json()).error);
    } catch {
      if (!signal?.aborted) this.onProblem(0, "");
    }
    return null;
  },

  async json(path, query) {
    return (await this.request(path, query))?.json().catch(() => null) ?? null;
  },

  // EventSource cannot send the token, so the stream is read by hand.
  async follow(onUpdate, signal) {
    const response = await this.request("updates", { format: "news" }, signal);
    if (!response) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let pending = ""; ;) {
      const { value, done } = await reader.read().catch(() => ({ done: true }));
      if (done) return;
      const lines = (pending + value).split("\n");
      pending = lines.pop();
      for (const line of lines) if (line.startsWith("data: ")) onUpdate(JSON.parse(line.slice(6)));
    }
  },
};
