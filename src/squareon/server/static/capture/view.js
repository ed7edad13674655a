// The element's shadow tree: `render` draws a state, and the buttons call `actions`.

import { html, svg } from "../dom.js";
import { createIcon } from "../icons.js";
import { createShoulderLine } from "../record.js";
import { formatText, getTexts } from "../texts.js";

const STYLESHEETS = ["../theme.css", "element.css"].map((path) => new URL(path, import.meta.url));
const MAX_ADVICE_COUNT = 3;
const IDLE_WARNING_SECONDS = 20;
// In a mirror, the subject's left is the screen's left.
const ADVICE_CODES_BY_ICON = {
  left: ["turn_body_left", "turn_head_left", "move_left", "shift_left"],
  right: ["turn_body_right", "turn_head_right", "move_right", "shift_right"],
  up: ["raise_chin", "shift_up"],
  down: ["lower_left_shoulder", "lower_right_shoulder", "lower_chin", "shift_down"],
  anticlockwise: ["tilt_head_left"],
  clockwise: ["tilt_head_right"],
  closer: ["come_closer", "move_closer"],
  farther: ["move_back", "show_shoulders", "show_whole_head"],
};

const selectAdviceIcon = (code) => Object.keys(ADVICE_CODES_BY_ICON).find((icon) => ADVICE_CODES_BY_ICON[icon].includes(code)) ?? "person";

/** The banner's { code, text, icon, verdict }, or null. */
function selectMessage({ error, problem, record, shutterSeconds, guidance, status }, texts) {
  const createMessage = (code, icon, verdict, values) => ({ code, icon, verdict, text: formatText(texts[code], values) });
  if (error) return createMessage(error.code in texts ? error.code : "request_failed", "review", "error", { detail: error.message });
  if (record) return createMessage(`result_${record.verdict}`, record.verdict, record.verdict);
  if (shutterSeconds) return createMessage("countdown", "camera", "", { seconds: shutterSeconds });
  if (problem) return createMessage(problem, "spinner", problem === "connecting" ? "" : "error");
  if (guidance?.instruction) return { ...guidance.instruction, icon: selectAdviceIcon(guidance.instruction.code), verdict: "" };
  if (guidance) return createMessage("hold", "camera", "pass");
  return status ? createMessage(status, "spinner", "") : null;
}

/** The keys of the visible buttons; the first is the primary one. */
function listButtons({ phase, canTakeAnyway, shutterSeconds, error, record }, { kiosk, download, source }) {
  const hasCamera = source !== "upload";
  const keep = [download && "download", kiosk && "done"];
  const retake = hasCamera && "retake";
  const buttons = {
    idle: [hasCamera && "start", source !== "camera" && "upload"],
    live: [canTakeAnyway && !shutterSeconds && "take_anyway", "stop"],
    checking: [error && "retry", "cancel"],
    result: [...(record?.verdict === "pass" ? [...keep, retake] : [retake, ...keep]), !kiosk && "remove"],
  };
  return buttons[phase].filter(Boolean);
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export class View {
  texts = getTexts().screen;
  video = html("video", { playsinline: "", onresize: () => this.#fitVideo() });
  #root;
  #state = { phase: "idle" };
  #buttons = {};
  #objectUrls = [];
  #title = html("h2");
  #hint = html("p");
  #welcome = html("div", { class: "welcome" }, createIcon("person"), this.#title, this.#hint);
  #shoulderLine = html("div");
  #mirror = html(
    "div",
    { class: "mirror" },
    this.video,
    svg(
      "svg",
      { class: "guide", viewBox: "0 0 300 300", "aria-hidden": true },
      svg("ellipse", { cx: 150, cy: 137, rx: 70, ry: 96 }),
      svg("path", { d: "M-10 300c0-40 44-44 114-62M310 300c0-40-44-44-114-62" }),
    ),
    this.#shoulderLine,
  );
  #picture = html("div", { class: "photo" });
  #hold = html("progress", { value: 0 });
  #banner = html("div", { class: "banner" });
  #advice = html("ul", { class: "advice" });
  #actions = html("div", { class: "actions" });
  #idleText = html("span", { role: "timer" });
  #idleNotice = html("div", { class: "idle-notice" }, this.#idleText);
  #announcement = html("p", { class: "unseen", role: "status" });
  #card = html("fieldset", { class: "capture", tabindex: -1 });

  constructor(root, actions) {
    this.#root = root;
    this.video.muted = true;
    const input = html("input", { type: "file", accept: "image/*,.heic,.heif,.jp2", hidden: "" });
    input.onchange = () => {
      const [file] = input.files;
      input.value = "";
      if (file) actions.upload(file);
    };
    const createButton = (onclick, icon) => html("button", { type: "button", onclick }, icon && createIcon(icon), html("span"));
    this.#buttons = {
      start: createButton(actions.start, "camera"),
      upload: createButton(() => input.click(), "upload"),
      take_anyway: createButton(actions.takeAnyway, "camera"),
      retry: createButton(actions.retry),
      download: createButton(() => this.#downloadPhoto(), "download"),
      retake: createButton(actions.start),
      extend: createButton(actions.extend),
      ...Object.fromEntries(["stop", "cancel", "done", "remove"].map((key) => [key, createButton(actions.reset)])),
    };
    this.#idleNotice.append(this.#buttons.extend);
    const stage = html("div", { class: "stage" }, this.#welcome, this.#mirror, this.#picture, this.#hold);
    const footer = html("div", { class: "footer" }, this.#advice, this.#actions, this.#idleNotice);
    this.#card.append(stage, this.#banner, footer, this.#announcement, input);
    this.#card.onpointerdown = this.#card.onkeydown = actions.extend;

    // The card stays hidden until it is styled.
    const links = STYLESHEETS.map((href) => html("link", { rel: "stylesheet", href }));
    this.#card.hidden = true;
    Promise.all(links.map((link) => new Promise((resolve) => (link.onload = link.onerror = resolve)))).then(() => (this.#card.hidden = false));
    root.append(...links, this.#card);
  }

  get primaryControl() {
    return this.#actions.firstChild ?? this.#card;
  }

  setDisabled(isDisabled) {
    this.#card.disabled = isDisabled;
  }

  render(state, options) {
    const [previous, hadFocus] = [this.#state, Boolean(this.#root.activeElement)];
    const { phase, guidance } = (this.#state = state);
    const texts = (this.texts = getTexts(options.language).screen);
    Object.assign(this.#card, { lang: options.language, ariaLabel: texts.title });
    this.#card.dataset.phase = phase;
    setText(this.#title, texts.title);
    setText(this.#hint, options.source === "upload" ? texts.upload_hint : texts.camera_hint);
    this.video.ariaLabel = texts.preview_label;
    this.#welcome.hidden = phase !== "idle";
    this.#mirror.hidden = this.#hold.hidden = phase !== "live";
    Object.assign(this.#hold, { value: guidance?.progress ?? 0, ariaLabel: texts.hold_label });
    this.#shoulderLine.replaceChildren(...(guidance ? [createShoulderLine(guidance.report.shoulders, state.frameSize)] : []));
    if (state.preview !== previous.preview) this.#renderPicture(state.preview);
    if (state.record !== previous.record) this.#renderAdvice(state);
    this.#renderMessage(selectMessage(state, texts));
    this.#renderButtons(listButtons(state, options), options);
    this.#renderIdleNotice(state);

    // Without preventScroll, a button below the fold would scroll the face out of view.
    if (hadFocus && !this.#root.activeElement?.checkVisibility()) this.primaryControl.focus({ preventScroll: true });
    if (hadFocus && phase !== previous.phase && phase !== "idle") this.#scrollIntoView();
  }

  /** If the card is taller than the viewport, its top wins. */
  #scrollIntoView() {
    this.#card.scrollIntoView({ block: this.#card.offsetHeight > innerHeight ? "start" : "nearest" });
  }

  #fitVideo() {
    if (this.video.videoHeight) this.#mirror.style.aspectRatio = this.video.videoWidth / this.video.videoHeight;
  }

  #createObjectUrl(blob) {
    this.#objectUrls.push(URL.createObjectURL(blob));
    return this.#objectUrls.at(-1);
  }

  #renderPicture(preview) {
    for (const url of this.#objectUrls.splice(0)) URL.revokeObjectURL(url);
    this.#picture.replaceChildren(...(preview ? [html("img", { src: this.#createObjectUrl(preview), alt: this.texts.photo_label })] : []));
  }

  #downloadPhoto() {
    const { photo, source } = this.#state;
    const time = new Date().toISOString().slice(0, 19).replaceAll(":", "");
    html("a", { href: this.#createObjectUrl(photo), download: photo === source ? photo.name : `squareon-${time}.jpg` }).click();
  }

  #renderAdvice({ record, cropAdvice }) {
    // An uncropped photo's own advice would be to crop it.
    const advice = record && record.verdict !== "pass" ? (cropAdvice ?? record.advice) : [];
    this.#advice.replaceChildren(...advice.slice(0, MAX_ADVICE_COUNT).map(({ text }) => html("li", {}, text)));
  }

  #renderMessage(message) {
    const { code = "", text = "", icon, verdict = "" } = message ?? {};
    // A screen reader gets each new instruction, but not each change of its degrees.
    if (code !== this.#banner.dataset.code || code === "countdown") {
      setText(this.#announcement, [text, ...[...this.#advice.children].map((item) => item.textContent)].join(" "));
    }
    this.#banner.hidden = !message;
    if (code === this.#banner.dataset.code && text === this.#banner.textContent) return;
    Object.assign(this.#banner.dataset, { code, verdict });
    this.#banner.replaceChildren(...(message ? [createIcon(icon), html("span", {}, text)] : []));
  }

  #renderButtons(keys, { kiosk, download }) {
    const { record } = this.#state;
    // After a pass in a form, the next step is the form's own button.
    const hasPrimary = !["stop", "cancel", "remove"].includes(keys[0]) && (record?.verdict !== "pass" || kiosk || download);
    for (const [key, button] of Object.entries(this.#buttons)) {
      setText(button.lastChild, this.texts[key]);
      button.classList.toggle("primary", hasPrimary && key === keys[0]);
    }
    // A button that stays is not moved, so that it keeps the focus.
    const buttons = keys.map((key) => this.#buttons[key]);
    for (const button of [...this.#actions.children]) if (!buttons.includes(button)) button.remove();
    for (const [index, button] of buttons.entries()) {
      if (this.#actions.children[index] !== button) this.#actions.insertBefore(button, this.#actions.children[index] ?? null);
    }
  }

  #renderIdleNotice({ phase, idleSeconds: seconds }) {
    const isImminent = seconds <= IDLE_WARNING_SECONDS;
    const wasImminent = this.#idleNotice.classList.contains("imminent");
    const isUnattended = !this.#state.guidance || this.#state.guidance.report.findings.includes("no_person");
    const isShown = seconds !== null && (phase === "live" ? isImminent && isUnattended : phase !== "idle");
    const text = isShown ? formatText(phase === "live" ? this.texts.stop_countdown : this.texts.removal_countdown, { seconds }) : "";
    this.#idleNotice.hidden = !isShown;
    this.#idleNotice.classList.toggle("imminent", isShown && isImminent);
    setText(this.#idleText, text);
    if (isShown && isImminent && !wasImminent) this.#announcement.append(` ${text}`);
  }
}
