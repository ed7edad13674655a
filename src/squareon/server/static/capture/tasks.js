// Promises that an AbortSignal cancels, and the error that names a cause to the user.

/** `code` is a key of the catalogue's `screen` section, and `detail` fills its placeholder. */
export class CaptureError extends Error {
  constructor(code, detail) {
    super(detail ?? code);
    Object.assign(this, { code, detail });
  }
}

/** Like `new Promise(executor)`, but rejects once `signal` is aborted. */
export function createAbortable(signal, executor) {
  let onAbort;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", (onAbort = () => reject(signal.reason)));
    executor(resolve, reject);
  }).finally(() => signal.removeEventListener("abort", onAbort));
}

export const sleep = (milliseconds, signal) => createAbortable(signal, (resolve) => setTimeout(resolve, milliseconds));

const STALL_MS = 2500;

/** Resolves as `promise` does, and calls `onStall` if that takes long. */
export function watchForStall(promise, onStall) {
  const timer = setTimeout(onStall, STALL_MS);
  return promise.finally(() => clearTimeout(timer));
}
