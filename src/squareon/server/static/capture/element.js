// <squareon-capture>: its attributes, its form value and its phases, which are idle, live, checking and result.

import { selectLanguage } from "../texts.js";
import { Client } from "./client.js";
import { grabFrame, openCamera, streamUntilCaptured } from "./feed.js";
import { CaptureError, sleep } from "./tasks.js";
import { View } from "./view.js";

const DEFAULT_SERVER = new URL("../..", import.meta.url).href;
const KIOSK_IDLE_TIMEOUT_SECONDS = 60;
const DEFAULT_MANUAL_DELAY_SECONDS = 12;
const SHUTTER_COUNTDOWN_SECONDS = 3;
const IDLE_POLL_MS = 250;
const FILE_ERROR_CODES = ["file_too_large", "file_unreadable"];
const REQUEST_ATTRIBUTES = ["server", "profile", "language"];
const TEXT_ATTRIBUTES = [...REQUEST_ATTRIBUTES, "token", "name", "source", "idle-timeout", "manual-delay"];
const BOOLEAN_ATTRIBUTES = ["required", "disabled", "kiosk", "download"];

const toPropertyName = (attribute) => attribute.replace(/-(.)/g, (_, letter) => letter.toUpperCase());

/** `fallback` unless the attribute's `text` is a number of at least 0. */
const parseSeconds = (text, fallback) => (parseFloat(text) >= 0 ? parseFloat(text) : fallback);

class CaptureElement extends HTMLElement {
  static formAssociated = true;
  static observedAttributes = [...TEXT_ATTRIBUTES, ...BOOLEAN_ATTRIBUTES];

  static {
    for (const name of this.observedAttributes) {
      const isBoolean = BOOLEAN_ATTRIBUTES.includes(name);
      Object.defineProperty(this.prototype, toPropertyName(name), {
        get() {
          return isBoolean ? this.hasAttribute(name) : (this.getAttribute(name) ?? "");
        },
        set(value) {
          if (isBoolean || value == null) this.toggleAttribute(name, Boolean(value));
          else this.setAttribute(name, value);
        },
      });
    }
  }

  #internals = this.attachInternals();
  #controller = new AbortController(); // of the current phase's requests, timers and camera
  /** The only reference to the photo, so that replacing it removes every copy. */
  #state = { phase: "idle" };
  #activityTime = 0;
  #view = new View(this.attachShadow({ mode: "open" }), {
    start: () => this.#startCamera(),
    upload: (file) => this.#checkPhoto(file),
    takeAnyway: () => this.#takePhotoAnyway(),
    retry: () => this.#checkPhoto(this.#state.source),
    reset: () => this.reset(),
    extend: () => this.#recordActivity(),
  });
  #resetKiosk = () => this.kiosk && this.reset();

  get photo() {
    return this.#state.photo ?? null;
  }

  get record() {
    return this.#state.record ?? null;
  }

  get form() {
    return this.#internals.form;
  }

  get validity() {
    return this.#internals.validity;
  }

  get validationMessage() {
    return this.#internals.validationMessage;
  }

  /** Stop the camera, and drop the photo. */
  reset() {
    this.#enterPhase("idle");
  }

  connectedCallback() {
    // A property that was set before this class was defined hides its accessor.
    for (const name of CaptureElement.observedAttributes.map(toPropertyName)) {
      if (!Object.hasOwn(this, name)) continue;
      const value = this[name];
      delete this[name];
      this[name] = value;
    }
    addEventListener("pagehide", this.#resetKiosk); // or the Back button would restore the photo
    this.#render();
    this.#updateFormValue();
  }

  disconnectedCallback() {
    removeEventListener("pagehide", this.#resetKiosk);
    if (this.#state.phase !== "result") this.reset();
  }

  attributeChangedCallback(name, oldValue, value) {
    if (oldValue === value || !this.isConnected) return;
    const { phase, source } = this.#state;
    if (REQUEST_ATTRIBUTES.includes(name) && phase === "live") this.#startCamera();
    else if (REQUEST_ATTRIBUTES.includes(name) && source) this.#checkPhoto(source);
    this.#render();
    this.#updateFormValue();
  }

  formResetCallback() {
    this.reset();
  }

  formDisabledCallback(isDisabled) {
    if (isDisabled && this.#state.phase === "live") this.reset();
    this.#view.setDisabled(isDisabled);
  }

  async #startCamera() {
    const signal = this.#enterPhase("live", { status: "starting" });
    const { video } = this.#view;
    let startTime;
    const showGuidance = (guidance, frameSize) => {
      if (!guidance.report.findings.includes("no_person")) this.#recordActivity();
      startTime ??= performance.now();
      const canTakeAnyway = (performance.now() - startTime) / 1000 >= parseSeconds(this.manualDelay, DEFAULT_MANUAL_DELAY_SECONDS);
      this.#update({ guidance, frameSize, canTakeAnyway, problem: null });
      this.#dispatch("guidance", guidance);
    };
    try {
      await openCamera(video, signal, () => this.#enterPhase("idle", { error: new CaptureError("camera_disconnected") }));
      this.#update({ status: "connecting" });
      const frame = await streamUntilCaptured(video, this.#createClient(signal), showGuidance);
      if (!signal.aborted) this.#checkPhoto(frame);
    } catch (error) {
      if (!signal.aborted) this.#enterPhase("idle", { error });
    }
  }

  /** The countdown gives time to look from the button back to the lens. */
  async #takePhotoAnyway() {
    const { signal } = this.#controller;
    try {
      for (let seconds = SHUTTER_COUNTDOWN_SECONDS; seconds; seconds--) {
        this.#update({ shutterSeconds: seconds });
        await sleep(1000, signal);
      }
      const frame = await grabFrame(this.#view.video);
      if (!signal.aborted) this.#checkPhoto(frame);
    } catch (error) {
      if (!signal.aborted) this.#enterPhase("idle", { error });
    }
  }

  /** `source` is a chosen File, or a frame's Blob. No verdict is shown but that of the delivered file. */
  async #checkPhoto(source) {
    const isFrame = !(source instanceof File); // a browser may be unable to show a chosen file
    const signal = this.#enterPhase("checking", { source, preview: isFrame ? source : null, status: "checking" });
    try {
      const result = await this.#createClient(signal).checkPhoto(source);
      signal.throwIfAborted();
      const { record, isCropped } = result;
      const photo = isFrame || isCropped ? new File([result.photo], "photo.jpg", { type: "image/jpeg" }) : source;
      this.#enterPhase("result", { ...result, source, photo });
      this.#dispatch("capture", { photo, record, isCropped });
    } catch (error) {
      if (signal.aborted) return;
      if (FILE_ERROR_CODES.includes(error.code)) this.#enterPhase("idle", { error });
      else this.#update({ error, problem: null });
    }
  }

  #createClient(signal) {
    return new Client({
      server: this.server || DEFAULT_SERVER,
      profile: this.profile,
      language: this.#selectLanguage(),
      getToken: () => this.token,
      onTokenRequired: () => this.#dispatch("tokenrequired"),
      onProblem: (problem) => {
        const wasGuiding = Boolean(this.#state.guidance);
        this.#update({ problem, guidance: null });
        if (wasGuiding) this.#dispatch("guidance", null);
      },
      signal,
    });
  }

  /** Cancel the current phase's work, and replace the whole state. Returns the new phase's signal. */
  #enterPhase(phase, state = {}) {
    const previous = this.#state;
    this.#controller.abort();
    const { signal } = (this.#controller = new AbortController());
    this.#state = { phase, ...state };
    if (phase !== "idle") {
      const timer = setInterval(() => this.#applyIdleTimeout(), IDLE_POLL_MS);
      signal.addEventListener("abort", () => clearInterval(timer));
    }
    this.#recordActivity();
    this.#render();
    this.#updateFormValue();
    if (previous.guidance) this.#dispatch("guidance", null);
    if (previous.photo) this.#dispatch("clear");
    return signal;
  }

  #recordActivity() {
    this.#activityTime = Date.now(); // unlike performance.now(), this runs while the computer sleeps
  }

  #getIdleSeconds() {
    const timeout = parseSeconds(this.idleTimeout, this.kiosk ? KIOSK_IDLE_TIMEOUT_SECONDS : 0);
    return timeout ? Math.ceil(timeout - (Date.now() - this.#activityTime) / 1000) : null;
  }

  #applyIdleTimeout() {
    const seconds = this.#getIdleSeconds();
    if (seconds !== null && seconds <= 0) this.reset();
    else if (seconds !== null) this.#render();
  }

  #selectLanguage() {
    return selectLanguage(this.language, this.closest("[lang]")?.lang, ...navigator.languages);
  }

  #update(changes) {
    Object.assign(this.#state, changes);
    this.#render();
  }

  #render() {
    const { phase, record } = this.#state;
    if (this.dataset.phase !== phase) this.dataset.phase = phase;
    if (record) this.dataset.verdict = record.verdict;
    else delete this.dataset.verdict;
    const options = { kiosk: this.kiosk, download: this.download, source: this.source, language: this.#selectLanguage() };
    this.#view.render({ ...this.#state, idleSeconds: this.#getIdleSeconds() }, options);
  }

  #updateFormValue() {
    const { photo, record } = this.#state;
    const fields = new FormData();
    if (photo && this.name) {
      fields.append(this.name, photo);
      fields.append(`${this.name}_record`, JSON.stringify(record));
    }
    this.#internals.setFormValue(fields, null); // a null state keeps the photo out of the browser's session store
    const { texts, primaryControl } = this.#view;
    this.#internals.setValidity({ valueMissing: this.required && !photo }, texts.photo_required, primaryControl);
  }

  #dispatch(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true }));
  }
}

customElements.define("squareon-capture", CaptureElement);
