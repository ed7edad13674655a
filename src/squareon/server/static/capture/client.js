// The element's HTTP and WebSocket client. It names the cause of each failure, and retries those that can pass.

import { decodeJpeg } from "../dom.js";
import { CaptureError, createAbortable, sleep, watchForStall } from "./tasks.js";

const REPLY_TIMEOUT_MS = 10_000;
const UPLOAD_TIMEOUT_MS = 130_000; // longer than the server's own
const FIRST_RETRY_MS = 400;
const RETRY_MS = 2000;
const MAX_UPLOAD_ATTEMPTS = 3;
const TOKEN_CODES = ["invalid_token", "token_expired"];
const TRANSIENT_SERVER_CODES = [...TOKEN_CODES, "server_busy", "rate_limited"];
const TRANSIENT_CODES = [...TRANSIENT_SERVER_CODES, "server_timeout", "server_unreachable", "stream_blocked"];

/** `reply` is empty if the response is a proxy's. */
function createResponseError(status, reply) {
  if (TRANSIENT_SERVER_CODES.includes(reply.error_code)) return new CaptureError(reply.error_code);
  if (status === 413) return new CaptureError("file_too_large");
  if (reply.verdict === "error") return new CaptureError("file_unreadable");
  if (status === 408 || status > 500) return new CaptureError("server_unreachable");
  return new CaptureError("request_failed", reply.error ?? `HTTP ${status}`);
}

export class Client {
  #isFailing = false;

  /**
   * `getToken` is called for each request. `onProblem` takes the code of a failure that is being retried.
   * Every method rejects once `signal` is aborted.
   */
  constructor({ server, profile, language, getToken, onTokenRequired, onProblem, signal }) {
    Object.assign(this, { server, getToken, onTokenRequired, onProblem, signal });
    this.profileQuery = profile ? { profile } : {};
    this.query = { ...this.profileQuery, language, mirrored: false };
  }

  /** The file to deliver, as { photo, preview, record, isCropped }, with `cropAdvice` if a crop failed. */
  checkPhoto(source) {
    let uploadFailureCount = 0;
    const upload = (path) =>
      this.#sendRequest(path, this.query, source).catch((error) => {
        // The server has just answered, so the cause may be the file: do not send it for ever.
        const isRepeated = error.code === "server_unreachable" && ++uploadFailureCount >= MAX_UPLOAD_ATTEMPTS;
        throw isRepeated ? new CaptureError("upload_failed") : error;
      });

    return this.#retry(async () => {
      const { crop } = await this.#sendRequest("settings", this.profileQuery);
      const { photo, sheet, ...cropReply } = crop ? await upload("crop") : {};
      if (photo) {
        const jpeg = decodeJpeg(photo);
        return { photo: jpeg, preview: jpeg, record: cropReply, isCropped: true };
      }
      const { preview, ...record } = await upload("inspect");
      return { photo: source, preview: decodeJpeg(preview), record, isCropped: false, cropAdvice: cropReply.advice };
    });
  }

  /**
   * Resolves to the result of `run(exchangeFrame)`, which is called again for each new connection.
   * `exchangeFrame` sends a JPEG, and resolves to its guidance.
   */
  runStream(cameraSize, run) {
    const query = { ...this.query, camera_size: cameraSize };
    return this.#retry(async () => {
      await this.#sendRequest("stream", query); // a browser hides why a WebSocket is refused
      const [url, token] = [this.#createUrl("stream", query), this.getToken()];
      url.protocol = url.protocol.replace("http", "ws");
      const socket = new WebSocket(url, token ? ["squareon", `bearer.${token}`] : []);
      const receive = (type) =>
        this.#watch(REPLY_TIMEOUT_MS, (signal) =>
          createAbortable(signal, (resolve, reject) => {
            socket[`on${type}`] = resolve;
            socket.onclose = () => reject(new CaptureError("stream_blocked"));
            if (socket.readyState > WebSocket.OPEN) socket.onclose();
          }),
        );
      try {
        await receive("open");
        return await run(async (frame) => {
          if (socket.readyState === WebSocket.OPEN) socket.send(frame);
          const guidance = JSON.parse((await receive("message")).data);
          if (guidance.error) throw new CaptureError("request_failed", guidance.error);
          this.#isFailing = false;
          return guidance;
        });
      } finally {
        socket.close();
      }
    });
  }

  async #retry(action) {
    for (;;) {
      try {
        return await action();
      } catch (error) {
        this.signal.throwIfAborted();
        if (!TRANSIENT_CODES.includes(error.code)) throw error;
        if (TOKEN_CODES.includes(error.code)) this.onTokenRequired();
        // A first failure often passes at once, and a closed socket does not tell its cause.
        const isFirst = !this.#isFailing;
        this.#reportProblem(isFirst ? "connecting" : error.code);
        await sleep(isFirst ? FIRST_RETRY_MS : RETRY_MS, this.signal);
      }
    }
  }

  #reportProblem(code) {
    this.#isFailing = true;
    this.onProblem(code);
  }

  /** Run `action(signal)`. A stall is reported long before the timeout ends it. */
  async #watch(timeoutMs, action) {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(new CaptureError("server_timeout")), timeoutMs);
    const signal = AbortSignal.any([this.signal, timeout.signal]);
    try {
      return await watchForStall(action(signal), () => this.#reportProblem("server_timeout"));
    } finally {
      clearTimeout(timer);
    }
  }

  #createUrl(path, query) {
    return new URL(`${this.server.replace(/\/+$/, "")}/v1/${path}?${new URLSearchParams(query)}`, document.baseURI);
  }

  /** The JSON of a success, or of a crop that is impossible. */
  #sendRequest(path, query, body) {
    const token = this.getToken();
    const options = { method: body ? "POST" : "GET", headers: token ? { Authorization: `Bearer ${token}` } : {}, body };
    return this.#watch(body ? UPLOAD_TIMEOUT_MS : REPLY_TIMEOUT_MS, async (signal) => {
      let response, text;
      try {
        response = await fetch(this.#createUrl(path, query), { ...options, signal });
        text = await response.text();
      } catch {
        throw signal.reason ?? new CaptureError("server_unreachable");
      }
      const isJson = response.headers.get("Content-Type") === "application/json";
      const reply = isJson && text ? JSON.parse(text) : {};
      if (response.status === 204 || (response.ok && isJson) || reply.advice?.length) return reply;
      throw createResponseError(response.status, reply);
    });
  }
}
