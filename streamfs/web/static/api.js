// Requests to the server that sent this page.

export class ApiError extends Error {
  /** The status is 0 when there was no answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the request itself was at fault, so that the rest of the page can carry on. */
  get isLocal() {
    return [400, 409, 413, 422].includes(this.status);
  }
}

export const token = {
  get: () => sessionStorage.getItem("streamfs-token"),
  set: (value) => sessionStorage.setItem("streamfs-token", value.trim().replace(/[^!-~]/g, "?")),
};

export async function request(path, parameters = {}, { body, patience = 120 } = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""));
  const headers = token.get() ? { authorization: `Bearer ${token.get()}` } : {};
  const post = body && { method: "POST", body: JSON.stringify(body), headers: { ...headers, "content-type": "application/json" } };
  let response, answer;
  try {
    response = await fetch(`${path}?${query}`, { headers, signal: AbortSignal.timeout(1000 * patience), ...post });
    answer = await response.json();
  } catch {
    throw new ApiError(0, "it does not answer");
  }
  if (!response.ok) throw new ApiError(response.status, answer.error ?? response.statusText);
  return answer;
}
