// Opens the camera, and streams its frames to the server until a photo is captured.

import { CaptureError, createAbortable, sleep, watchForStall } from "./tasks.js";

const MAX_FRAME_SHORTER_SIDE = 480;
const MIN_FRAME_INTERVAL_MS = 1000 / 15;
const CAMERA_ERROR_CODES = { NotAllowedError: "camera_denied", NotFoundError: "camera_missing" };

/** Play the camera in `video` until `signal` is aborted. */
export async function openCamera(video, signal, onDisconnect) {
  if (!navigator.mediaDevices) throw new CaptureError("camera_insecure");
  const constraints = { facingMode: "user", width: { ideal: 3840 }, height: { ideal: 2160 }, resizeMode: "none" };
  const stream = await navigator.mediaDevices.getUserMedia({ video: constraints }).catch((error) => {
    throw new CaptureError(CAMERA_ERROR_CODES[error.name] ?? "camera_unreadable");
  });
  const [track] = stream.getVideoTracks();
  if (signal.aborted) track.stop(); // during the permission prompt
  signal.throwIfAborted();
  signal.addEventListener("abort", () => {
    track.stop();
    video.srcObject = null;
  });
  track.onended = onDisconnect;
  video.srcObject = stream;
  await video.play();
}

function copyFrame(source, canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext("2d").drawImage(source, 0, 0, width, height);
  return canvas;
}

const createCanvas = () => document.createElement("canvas");
const encodeJpeg = (canvas, quality = 0.95) => new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", quality));

/** The current frame, full size and unmirrored. */
export const grabFrame = (video) => encodeJpeg(copyFrame(video, createCanvas(), video.videoWidth, video.videoHeight));

/** The best frame of a held pose, full size and unmirrored. One frame is in flight at a time, so none is stale. */
export function streamUntilCaptured(video, client, onGuidance) {
  const { signal } = client;
  return client.runStream(Math.max(video.videoWidth, video.videoHeight), async (exchangeFrame) => {
    let [current, best, reduced] = [0, 1, 2].map(createCanvas);
    for (;;) {
      const nextFrame = createAbortable(signal, (resolve) => video.requestVideoFrameCallback(resolve));
      await watchForStall(nextFrame, () => client.onProblem("camera_stalled"));
      const nextFrameTime = performance.now() + MIN_FRAME_INTERVAL_MS;
      const { videoWidth: width, videoHeight: height } = video;
      const scale = Math.min(1, MAX_FRAME_SHORTER_SIDE / Math.min(width, height));
      copyFrame(video, current, width, height);
      copyFrame(current, reduced, Math.round(width * scale), Math.round(height * scale));
      const guidance = await exchangeFrame(await encodeJpeg(reduced, 0.85));
      if (guidance.is_best) [current, best] = [best, current];
      onGuidance(guidance, [reduced.width, reduced.height]);
      if (guidance.captured) return encodeJpeg(best);
      await sleep(nextFrameTime - performance.now(), signal);
    }
  });
}
