// Line icons on a 24-unit grid.

const SVG = "http://www.w3.org/2000/svg";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const FRAME = "M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z";
const CORNERS =
  "M4 8V6a2 2 0 0 1 2-2h2M16 4h2a2 2 0 0 1 2 2v2M20 16v2a2 2 0 0 1-2 2h-2M8 20H6a2 2 0 0 1-2-2v-2";
const EYE = "M2.5 12q3.5-6.5 9.5-6.5t9.5 6.5q-3.5 6.5-9.5 6.5T2.5 12";
const LENS = `${circle(10.5, 10.5, 6.5)}M15.5 15.5 20 20`;

const PATHS = {
  album:
    "M7 7.5h11a2 2 0 0 1 2 2V18a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2V9.5a2 2 0 0 1 2-2zM8 4h9M5 17l4-3.5 3 2.5 3.5-3.5L20 16.5",
  alert: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.4v.1`,
  back: "M14.5 5.5 8 12l6.5 6.5",
  calendar: `${FRAME}M4 9.5h16M8.5 2.5v3M15.5 2.5v3`,
  camera: `M3 9a2 2 0 0 1 2-2h2.5L9 4.5h6L16.5 7H19a2 2 0 0 1 2 2v8.5a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z${circle(12, 13, 3.4)}`,
  check: "m5 12.5 4.5 4.5L19 7.5",
  close: "m6.5 6.5 11 11m0-11-11 11",
  comment:
    "M6 4.5h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-7l-4 3.5v-3.5H6a2 2 0 0 1-2-2v-8a2 2 0 0 1 2-2z",
  copy: "M10.5 8.5H18a2 2 0 0 1 2 2V18a2 2 0 0 1-2 2h-7.5a2 2 0 0 1-2-2v-7.5a2 2 0 0 1 2-2zM15.5 5.5Q15.2 4 13.5 4H6a2 2 0 0 0-2 2v7.5q0 1.7 1.5 2",
  draw: `${CORNERS}M12 8.5v7M8.5 12h7`,
  edit: "m4 20 1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  eye: `${EYE}${circle(12, 12, 2.8)}`,
  "eye-off": `${EYE}${circle(12, 12, 2.8)}M4.5 4.5l15 15`,
  face: `${CORNERS}M9.5 9.5v1M14.5 9.5v1M9 14.5q3 2.5 6 0`,
  fit: "M4 4l5.5 5.5M9.5 5v4.5H5M20 20l-5.5-5.5M14.5 19v-4.5H19M20 4l-5.5 5.5M14.5 5v4.5H19M4 20l5.5-5.5M9.5 19v-4.5H5",
  folder: "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  forward: "M9.5 5.5 16 12l-6.5 6.5",
  ignore: `${EYE}M4.5 4.5l15 15`,
  info: `${circle(12, 12, 9)}M12 11v5.5M12 7.6v.1`,
  link: "M10 14a4 4 0 0 0 5.7 0l3.1-3.1a4 4 0 0 0-5.7-5.7L12 6.3M14 10a4 4 0 0 0-5.7 0l-3.1 3.1a4 4 0 0 0 5.7 5.7l1.1-1.1",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  merge: "M6 20q0-4 3-6t3-6V4M18 20q0-4-3-6M8.5 7.5 12 4l3.5 3.5",
  minus: "M5 12h14",
  more: `${circle(5.5, 12, 0.7)}${circle(12, 12, 0.7)}${circle(18.5, 12, 0.7)}`,
  never: `${circle(12, 12, 8.5)}M6 6l12 12`,
  people: `${circle(9, 8.5, 3.5)}M2.5 19.5q1-5 6.5-5t6.5 5M16 5.2a3.5 3.5 0 0 1 0 6.6M18.5 15q2.4 1.2 3 4.5`,
  photo: `${FRAME}${circle(9, 9, 1.3)}M4 17l4.5-4 3 2.5L16 11l4 4`,
  place: `M12 21q-7-6.5-7-11a7 7 0 0 1 14 0q0 4.5-7 11${circle(12, 10, 2.3)}`,
  play: "M8 5v14l11-7z",
  portrait: `${FRAME}${circle(12, 10, 2.6)}M7 20q.5-4.5 5-4.5t5 4.5`,
  plus: "M12 5v14M5 12h14",
  review: `${circle(12, 12, 9)}m5 .3 2.8 2.7 5.2-5.5`,
  search: LENS,
  settings: `M4 7.5h8m5 0h3M4 16.5h3m5 0h8${circle(14.5, 7.5, 2.5)}${circle(9.5, 16.5, 2.5)}`,
  split: "M12 20v-7L6 6M12 13l6-7M5.5 10V5.5H10M18.5 10V5.5H14",
  star: "m12 3.5 2.6 5.5 6 .8-4.4 4.2 1.1 6-5.3-2.9L6.7 20l1.1-6-4.4-4.2 6-.8z",
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l.8 13h9.4l.8-13M10.2 11v5M13.8 11v5",
  undo: "M8.5 5 4 9.5 8.5 14M4 9.5h10.5a5 5 0 0 1 0 10H11",
  upload: "M12 15.5V4M7.5 8.5 12 4l4.5 4.5M4.5 15v3a2 2 0 0 0 2 2h11a2 2 0 0 0 2-2v-3",
  "zoom-in": `${LENS}M8 10.5h5M10.5 8v5`,
  "zoom-out": `${LENS}M8 10.5h5`,
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
