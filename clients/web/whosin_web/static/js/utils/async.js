// Small helpers for asynchronous work.

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Wrap `work` so that calls never overlap: those made during one run share a single next run. */
export function oneAtATime(work) {
  let running = Promise.resolve();
  let waiting = null;
  return () => {
    waiting ??= running.then(() => {
      waiting = null;
      return work();
    });
    running = waiting.catch(() => {});
    return waiting;
  };
}

/** A random id. Unlike crypto.randomUUID, this also works on a plain-HTTP address. */
export function randomId() {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("-");
}
