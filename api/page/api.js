// Requests to the service.

const READ_TIMEOUT_MS = 15_000;

export class Problem extends Error {
  /** The status is 0 if no answer came. */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export function get(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return request(search.size ? `${path}?${search}` : path, {
    signal: AbortSignal.timeout(READ_TIMEOUT_MS),
  });
}

/** The body is a form, a value to send as JSON, or nothing. */
export function send(method, path, body, headers = {}) {
  if (body && !(body instanceof FormData)) {
    body = JSON.stringify(body);
    headers = { ...headers, "Content-Type": "application/json" };
  }
  return request(path, { method, body, headers: { ...headers, "X-Askq-Page": "1" } });
}

async function request(path, options) {
  const response = await fetch(`/api${path}`, options).catch(unanswered);
  const text = await response.text().catch(unanswered);
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const body = isJson && text ? JSON.parse(text) : null;
  if (response.ok) return body;
  throw new Problem(response.status, body?.detail ?? `The service answered ${response.status}.`);
}

function unanswered() {
  throw new Problem(0, "The service is not answering.");
}
