// Requests to the server that sent the page.

import { sleep } from "../utils/async.js";
import { ServerError } from "./errors.js";
import { session } from "./session.js";

const RETRY_PAUSES_MS = [300, 1000, 3000];
/** A proxy's refusal has no code of its own. */
const CODES_BY_STATUS = {
  413: "resource_exhausted",
  502: "unavailable",
  503: "unavailable",
  504: "deadline_exceeded",
};

const isBusy = ({ code, reason }) => code === "unavailable" || reason === "OVERLOADED";

/**
 * Send a request, and again while the server is busy. Every write here is safe to repeat.
 * Takes fetch's options, and a `key` other than the tab's.
 */
export async function send(url, { key = session.key, ...options } = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${encodeURI(key)}` };
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(url, { ...options, headers }).catch(() => {
      throw new ServerError("unavailable");
    });
    if (response.ok) return response;
    const error = await errorIn(response, url.split("/").at(-1));
    if (error.code === "unauthenticated" && key && key === session.key) session.end(error);
    if (!isBusy(error) || attempt === RETRY_PAUSES_MS.length) throw error;
    await sleep(RETRY_PAUSES_MS[attempt]);
  }
}

async function errorIn(response, method) {
  const { code = CODES_BY_STATUS[response.status] } = await response.json().catch(() => ({}));
  return new ServerError(code ?? "internal", response.headers.get("Whosin-Reason"), method);
}

/** Call an RPC in proto3 JSON, whose answers leave out every empty, zero or false field. */
export async function rpc(method, request = {}, service = "LibraryService", options = {}) {
  const response = await send(`whosin.v1.${service}/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
    ...options,
  });
  return response.json();
}

export const describeCaller = (key) => rpc("DescribeCaller", {}, "AccessService", { key });

/** Whether a key still works. In doubt, it does. */
export function isAccepted(key) {
  return describeCaller(key).then(
    () => true,
    (error) => error.code !== "unauthenticated",
  );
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
