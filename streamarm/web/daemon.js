// Requests to the daemon. A failed one gives null, and the page carries on.
"use strict";

const PATIENCE_MS = 15_000;

const daemon = {
  onProblem: () => {},

  async request(path, query, signal, headers = {}) {
    const [view, token] = [place.get("view"), sessionStorage.getItem("token")];
    const given = Object.entries({ view, ...query });
    const isOurs = () => view === place.get("view") && token === sessionStorage.getItem("token");
    const parameters = new URLSearchParams(given.flatMap(([name, value]) => (
      [value].flat().filter((each) => each || each === 0).map((each) => [name, each]))));
    try {
      const response = await fetch(`v1/${path}?${parameters}`, { signal, headers: token ? { ...headers, Authorization: `Bearer ${token}` } : headers });
      if (response.ok) return response;
      const { error = response.statusText } = await response.json().catch(() => ({}));
      if (isOurs()) this.onProblem(response.status, error, query.view ?? view);
    } catch (error) {
      if (error.name !== "AbortError") this.onProblem(0, "");
    }
    return null;
  },

  // An answer about the view that the user has just left is no answer.
  async json(path, query, patience = PATIENCE_MS) {
    const view = place.get("view");
    const answer = await (await this.request(path, query, AbortSignal.timeout(patience)))?.json().catch(() => null);
    return (view === place.get("view") && answer) || null;
  },

  // The updates after `lastId`, for as long as the caller reads. EventSource could not send the token.
  async* news(lastId) {
    const connection = new AbortController();
    const patience = setTimeout(() => connection.abort(), PATIENCE_MS);
    try {
      const response = await this.request("updates", { format: "news" }, connection.signal, { "Last-Event-ID": lastId });
      const reader = response?.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let pending = ""; reader;) {
        const { value, done } = await reader.read().catch(() => ({ done: true }));
        if (done) return;
        const lines = (pending + value).split("\n");
        pending = lines.pop();
        for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
      }
    } finally {
      clearTimeout(patience);
      connection.abort();
    }
  },
};
