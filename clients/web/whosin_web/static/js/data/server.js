// Requests to the server that sent the page, and the key that they carry.

import { sleep } from "../utils/async.js";

const KEY = "whosin.key";
const LIBRARY = "whosin.library";
const BUSY_STATUSES = [429, 503];
const RETRY_PAUSES_MS = [300, 1000, 3000];

export class ServerError extends Error {
  constructor(code, message, reason) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

export const session = {
  get key() {
    return localStorage.getItem(KEY);
  },
  get libraryId() {
    return sessionStorage.getItem(LIBRARY) ?? localStorage.getItem(LIBRARY);
  },
  /** Each tab keeps to its own library, and a new tab starts in the last one chosen. */
  set libraryId(id) {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(LIBRARY, id);
  },

  /** Keep the key and library of a link's fragment. Returns whether it had any. */
  accept(fragment) {
    if (fragment.startsWith("/")) return false;
    const given = new URLSearchParams(fragment);
    if (given.get("key")) localStorage.setItem(KEY, given.get("key"));
    if (given.get("library")) this.libraryId = given.get("library");
    return given.has("key") || given.has("library");
  },

  /** End the session, unless another tab has stored a newer key than the one refused. */
  refuse(key, reason) {
    if ([key, null].includes(this.key)) this.end(key && reason);
  },

  end(reason) {
    localStorage.removeItem(KEY);
    dispatchEvent(new CustomEvent("sessionend", { detail: reason }));
  },
};

/** Send a request, and again while the server is busy. Every write here is safe to repeat. */
export async function send(url, options = {}) {
  const key = session.key;
  const headers = { ...options.headers, Authorization: `Bearer ${encodeURI(key)}` };
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(url, { ...options, headers }).catch(() => {
      throw new ServerError("unavailable", "The server cannot be reached");
    });
    if (response.ok) return response;
    if (BUSY_STATUSES.includes(response.status) && attempt < RETRY_PAUSES_MS.length) {
      await sleep(RETRY_PAUSES_MS[attempt]);
      continue;
    }
    const { code, message } = await response.json().catch(() => ({}));
    if (response.status === 401) session.refuse(key, message);
    const reason = response.headers.get("Whosin-Reason");
    throw new ServerError(code, message ?? `The server answered ${response.status}`, reason);
  }
}

/** Call an RPC in proto3 JSON, whose answers leave out every empty, zero or false field. */
export async function rpc(method, request = {}, service = "LibraryService") {
  const response = await send(`whosin.v1.${service}/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
  });
  return response.json();
}

export const MAX_PAGE_SIZE = 1000;

/** Read every page of a listing whose items are in `field`. */
export async function listAll(method, field, request = {}) {
  const items = [];
  let pageToken = "";
  do {
    const page = await rpc(method, { ...request, pageSize: MAX_PAGE_SIZE, pageToken });
    items.push(...(page[field] ?? []));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return items;
}
