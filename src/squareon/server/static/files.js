// Lists chosen or dropped files as { name, file }. A file in a directory is named by its path.

async function* walkDirectory(directory) {
  const reader = directory.createReader();
  const readBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch; (batch = await readBatch()).length; ) {
    for (const entry of batch) {
      if (entry.isDirectory) yield* walkDirectory(entry);
      // `file` is null for a file that has vanished.
      else yield { name: entry.fullPath.slice(1), file: await new Promise((resolve) => entry.file(resolve, () => resolve(null))) };
    }
  }
}

export const listChosenFiles = (files) =>
  [...files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));

export async function listDroppedFiles(transfer) {
  // The browser empties the transfer at the first `await`.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const files = [];
  for (const [entry, file] of items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()])) {
    if (entry?.isDirectory) for await (const child of walkDirectory(entry)) files.push(child);
    else files.push({ name: file.name, file });
  }
  return files;
}

/** False once the file has been moved, changed or deleted. */
export async function isReadable(file) {
  try {
    const reader = file.stream().getReader();
    await reader.read();
    await reader.cancel();
    return true;
  } catch {
    return false;
  }
}

const collator = new Intl.Collator(undefined, { numeric: true });

/** The display order: "2.jpg" before "10.jpg". */
export const compareNames = (a, b) => collator.compare(a.name, b.name);

/** The order of `squareon check`: by code point, one path component at a time. */
export function comparePaths(a, b) {
  const [left, right] = [a, b].map(({ name }) => [...name.replaceAll("/", "\0")]);
  const index = left.findIndex((character, i) => character !== right[i]);
  return index < 0 ? left.length - right.length : left[index].codePointAt() - (right[index]?.codePointAt() ?? -1);
}
