// Calls whose answers are a stream, in the Connect protocol.

import { ServerError } from "./errors.js";
import { describeCaller, send } from "./server.js";

/** Each message is JSON, after a byte of flags and four of length. */
const HEADER_BYTES = 5;
const END_OF_STREAM = 2;

/** Yield each answer to a LibraryService method. Throws if the stream breaks or `signal` aborts. */
export async function* stream(method, request, signal) {
  const response = await send(`whosin.v1.LibraryService/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/connect+json" },
    body: envelopeOf(request),
    signal,
  });
  const read = exactReader(response.body);
  for (;;) {
    const header = new DataView((await read(HEADER_BYTES)).buffer);
    const message = JSON.parse(new TextDecoder().decode(await read(header.getUint32(1))));
    if (header.getUint8(0) & END_OF_STREAM) {
      if (!message.error) return;
      // A stream that has begun cannot say why its key was refused, but any other call does.
      if (message.error.code === "unauthenticated") await describeCaller();
      throw new ServerError(message.error.code, response.headers.get("Whosin-Reason"));
    }
    yield message;
  }
}

function envelopeOf(message) {
  const json = new TextEncoder().encode(JSON.stringify(message));
  const envelope = new Uint8Array(HEADER_BYTES + json.length);
  new DataView(envelope.buffer).setUint32(1, json.length);
  envelope.set(json, HEADER_BYTES);
  return envelope;
}

/** Make a function that reads so many bytes, however the network has divided them. */
function exactReader(body) {
  const reader = body.getReader();
  let unread = new Uint8Array();
  return async (length) => {
    while (unread.length < length) {
      const { value } = await reader.read().catch(() => ({}));
      if (!value) throw new ServerError("unavailable");
      unread = new Uint8Array(await new Blob([unread, value]).arrayBuffer());
    }
    const bytes = unread.slice(0, length);
    unread = unread.subarray(length);
    return bytes;
  };
}
