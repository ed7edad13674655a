// The photos that were added since the page loaded, and the queue of those not yet checked.

import { inspectPhoto, isSupportedFile, settings } from "./api.js";
import { formatCount } from "./dom.js";
import { compareNames, isReadable } from "./files.js";

const MAX_CONCURRENT_REQUESTS = 2;
const NO_PORTRAIT_MESSAGE = "portrait in the file, found 0"; // as in a PDF of text
const UNREADABLE = {
  error: "cannot read the file: it was moved, changed or deleted after it was added",
  error_code: "unreadable_file",
};

/** The server's reply, or null for a file in a directory that `squareon check` would skip. */
async function inspectEntry({ name, file }) {
  const { suffixes } = await settings;
  const isInDirectory = name.includes("/");
  const isOptional = isInDirectory && !suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
  if (isInDirectory && file.name.startsWith("._")) return null;
  if (isOptional && !(await isSupportedFile(file))) return null;
  const reply = await inspectPhoto(file, { file: name });
  return isOptional && reply.record.error?.includes(NO_PORTRAIT_MESSAGE) ? null : reply;
}

/** Like `inspectEntry`, but a file that has vanished gets an error record. */
async function checkFile(entry) {
  try {
    const reply = await inspectEntry(entry);
    // A moved file can read as empty.
    if (reply?.preview || (await isReadable(entry.file))) return reply;
  } catch (error) {
    // `fetch` rejects alike for an unreadable file and for an unreachable server.
    if (await isReadable(entry.file)) throw error;
  }
  const { record } = await inspectPhoto(null, { file: entry.name }); // an error record with the server's settings
  return { record: { ...record, ...UNREADABLE } };
}

class Library extends EventTarget {
  skippedCount = 0;
  /** Whether a result has arrived since the last export. */
  isModified = false;
  #checked = new Map();
  #sorted = null;
  #queue = [];
  #active = new Set();

  /** By name. Each is { name, file, record }, with { url, size } if it could be read. */
  get photos() {
    return (this.#sorted ??= [...this.#checked.values()].sort(compareNames));
  }

  get checkedCount() {
    return this.#checked.size;
  }

  get pendingCount() {
    return this.#queue.length + this.#active.size;
  }

  get isStalled() {
    return this.#queue.length > 0 && !this.#active.size;
  }

  /** Queue `entries`, and process the queue. After a server error, the rest stay queued. */
  async add(entries) {
    this.#queue = this.#queue.concat(entries.toSorted(compareNames));
    const workers = Array.from({ length: MAX_CONCURRENT_REQUESTS - this.#active.size }, () => this.#processQueue());
    this.#notify();
    await Promise.all(workers);
  }

  clear() {
    for (const { url } of this.#checked.values()) URL.revokeObjectURL(url);
    this.#checked.clear();
    this.#active.clear();
    [this.#queue, this.#sorted, this.skippedCount, this.isModified] = [[], null, 0, false];
    this.#notify();
  }

  /** True if no photo is pending, or if the user accepts a partial file. */
  confirmExport() {
    const missing = `${formatCount(this.pendingCount, "file")} not checked yet, and would be missing.`;
    return !this.pendingCount || confirm(`There ${this.pendingCount === 1 ? "is" : "are"} ${missing} Export anyway?`);
  }

  async #processQueue() {
    for (let entry; (entry = this.#queue.shift()); ) {
      this.#active.add(entry);
      try {
        const reply = await checkFile(entry);
        if (!this.#active.delete(entry)) return; // cleared in the meantime
        if (reply) this.#store(entry, reply);
        else this.skippedCount++;
      } catch (error) {
        if (!this.#active.delete(entry)) return;
        this.#queue.push(entry); // last, so that one file cannot block the rest
        throw new Error(`${entry.name} was not checked. ${error.message}`);
      } finally {
        this.#notify();
      }
    }
  }

  #store(entry, { preview, record, size }) {
    const key = `${record.sha256} ${entry.name}`;
    if (this.#checked.has(key)) return;
    this.#checked.delete(`null ${entry.name}`); // it was unreadable, and has been added again
    this.#checked.set(key, { ...entry, record, size, url: preview && URL.createObjectURL(preview) });
    [this.#sorted, this.isModified] = [null, true];
  }

  #notify() {
    this.dispatchEvent(new Event("change"));
  }
}

export const library = new Library();
