// The icons, as paths on a grid of 24. They are inline, because <use> cannot load from another origin.

import { svg } from "./dom.js";

const PATHS = {
  pass: "m5 12.5 4.5 4.5L19 7.5",
  fail: "m6 6 12 12M18 6 6 18",
  review: "M12 4.5v9.5M12 19v.2",
  cannot_assess: "M8 8.5a4 4 0 1 1 6 3.4c-1.3.8-2 1.4-2 3M12 19.5v.2",
  error: "M3.5 12a8.5 8.5 0 1 0 17 0a8.5 8.5 0 1 0 -17 0M6 6l12 12",
  left: "M20 12H4m7-7-7 7 7 7",
  right: "M4 12h16m-7-7 7 7-7 7",
  up: "M12 20V4m-7 7 7-7 7 7",
  down: "M12 4v16m-7-7 7 7 7-7",
  anticlockwise: "M21 16A9.5 9.5 0 0 0 4 12m-1-6 1 6 6-1",
  clockwise: "M3 16a9.5 9.5 0 0 1 17-4m1-6-1 6-6-1",
  person: "M8 8a4 4 0 1 0 8 0a4 4 0 1 0 -8 0M4 21v-1a4 4 0 0 1 4-4h8a4 4 0 0 1 4 4v1",
  camera: "M4 7h3l2-3h6l2 3h3a1 1 0 0 1 1 1v11a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1V8a1 1 0 0 1 1-1zM8.5 13a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0",
  photos: "M5 4h14a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2M3 17l5.5-6 5 5.5L16 14l5 5M16 9v.1",
  labels: "M3 4h8.5L21 13.5 13.5 21 3 11.5zM8 8.5v.1",
  download: "M12 4v11m-5-5 5 5 5-5M5 20h14",
  upload: "M12 15V4M7 9l5-5 5 5M5 20h14",
  closer: "M14 4h6v6m0-6-6 6M10 20H4v-6m0 6 6-6",
  farther: "M20 10h-6V4m0 6 6-6M4 14h6v6m0-6-6 6",
  spinner: "M12 4a8 8 0 1 1-8 8",
};

export const createIcon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "data-icon": name, "aria-hidden": true }, svg("path", { d: PATHS[name] }));
