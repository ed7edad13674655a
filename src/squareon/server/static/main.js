// Switches between the three views.

import { IS_KIOSK } from "./api.js";
import { camera } from "./camera.js";
import { getById, showError } from "./dom.js";
import { createIcon } from "./icons.js";
import { labels } from "./labels.js";
import { photos } from "./photos.js";

const VIEWS = new Map([["#camera", camera], ["#photos", photos], ["#labels", labels]]);

function showCurrentView() {
  const current = VIEWS.has(location.hash) && !IS_KIOSK ? location.hash : "#camera";
  showError();
  for (const [hash, view] of VIEWS) {
    getById(`${hash.slice(1)}-view`).hidden = hash !== current;
    document.querySelector(`nav [href="${hash}"]`).ariaCurrent = hash === current ? "page" : null;
    if (hash === current) view.enter?.();
    else view.leave?.();
  }
}

for (const placeholder of document.querySelectorAll("span[data-icon]")) placeholder.replaceWith(createIcon(placeholder.dataset.icon));
document.body.classList.toggle("kiosk", IS_KIOSK);
addEventListener("hashchange", showCurrentView);
addEventListener("error", (event) => showError(event.error?.message));
addEventListener("unhandledrejection", (event) => showError(event.reason.message));
showCurrentView();
