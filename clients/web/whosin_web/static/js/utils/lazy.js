// Putting off an element's requests until it nears the screen.

/** Browsers open six connections to a host. The others stay free for what the user does. */
const LOADS_AT_ONCE = 4;

const loads = new WeakMap();
const nearScreen = new Set();
let running = 0;

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) nearScreen.add(target);
      else nearScreen.delete(target);
    }
    startMore();
  },
  { rootMargin: "50%" },
);

/** Call the asynchronous `load` once. If the user scrolls past before its turn, it waits. */
export function whenNearScreen(element, load) {
  loads.set(element, load);
  watcher.observe(element);
}

function startMore() {
  for (const element of nearScreen) {
    if (running === LOADS_AT_ONCE) return;
    nearScreen.delete(element);
    watcher.unobserve(element);
    if (!element.isConnected) continue;
    running++;
    loads
      .get(element)()
      .finally(() => {
        running--;
        startMore();
      });
  }
}
