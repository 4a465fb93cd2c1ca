// Dragging one card onto another.

let dragged = null;

/** Let `card` be picked up by `handle`. Drop targets are given `item`. */
export function makeDraggable(card, handle, item) {
  handle.draggable = true;
  handle.addEventListener("dragstart", ({ dataTransfer }) => {
    dragged = item;
    dataTransfer.clearData();
    dataTransfer.setData("application/x-whosin", "card");
    dataTransfer.effectAllowed = "move";
    // Chromium abandons a drag if the page changes under the pointer as it starts.
    setTimeout(() => card.classList.toggle("dragged", dragged === item));
  });
  handle.addEventListener("dragend", () => {
    dragged = null;
    card.classList.remove("dragged");
  });
}

/** Call `drop` with any item that is dropped on `card`, of those that it `takes`. */
export function makeDropTarget(card, drop, takes = () => true) {
  const accepts = () => dragged && takes(dragged);
  const leave = () => card.classList.remove("drop-target");
  const hover = (event) => {
    if (!accepts()) return;
    event.preventDefault();
    card.classList.add("drop-target");
  };
  card.addEventListener("dragenter", hover);
  card.addEventListener("dragover", hover);
  card.addEventListener(
    "dragleave",
    ({ relatedTarget }) => card.contains(relatedTarget) || leave(),
  );
  card.addEventListener("drop", (event) => {
    if (!accepts()) return;
    event.preventDefault();
    leave();
    drop(dragged);
  });
}
