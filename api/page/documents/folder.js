// Files and folders that a person has chosen, made ready to send.

import { Problem } from "../frame/api.js";
import { h } from "../frame/dom.js";

const HIDDEN = /(^|\/)(\.|~\$|thumbs\.db$|desktop\.ini$)/i;
const MOST_FILES = 10_000;
const CRC = Uint32Array.from({ length: 256 }, (_, n) => {
  for (let bit = 0; bit < 8; bit++) n = n & 1 ? 0xedb88320 ^ (n >>> 1) : n >>> 1;
  return n;
});

/** Each as `[name, file]`, by its path in the chosen folder. Hidden ones never leave the machine. */
export const named = (files) =>
  files
    .map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name, file])
    .filter(([name]) => !HIDDEN.test(name));

export const folderOf = ([file]) => file.webkitRelativePath.split("/")[0];

/** `onchosen` gets a list that is not empty. */
export function fileInput(onchosen, attributes) {
  function onchange({ target }) {
    const files = [...target.files];
    target.value = ""; // Or choosing the same again would go unnoticed.
    if (files.length) onchosen(files);
  }
  return h("input", { type: "file", onchange, ...attributes });
}

export function fileButton(label, onchosen, { isFolder, isOne, name = label } = {}) {
  const attributes = { multiple: !isOne, webkitdirectory: isFolder, "aria-label": name };
  return h("label.button.picks", label, fileInput(onchosen, attributes));
}

/** A folder as one file, which the service takes as a row for each file in it. */
export async function zipOf(files) {
  const [entries, parts, directory] = [named(files), [], []];
  const size = entries.reduce((sum, [, file]) => sum + file.size, 0);
  if (entries.length > MOST_FILES || size > 500e6)
    throw new Problem(413, { detail: "A folder may hold 10,000 files, of 500 MB in all." });
  let offset = 0;
  for (const [path, file] of entries) {
    const [name, content] = [new TextEncoder().encode(path), await file.arrayBuffer()];
    // The version, UTF-8 names, no compression, and 1 January 1980.
    const about = [fields(2, 20, 0x800, 0, 0, 33), fields(4, crcOf(content), file.size, file.size)];
    const header = [...about, fields(2, name.length, 0)];
    parts.push(new Blob(["PK\x03\x04", ...header, name, content]));
    directory.push("PK\x01\x02", fields(2, 20), ...header, fields(2, 0, 0, 0));
    directory.push(fields(4, 0, offset), name);
    offset += parts.at(-1).size;
  }
  const listed = new Blob(directory);
  const end = [fields(2, 0, 0, entries.length, entries.length), fields(4, listed.size, offset)];
  const whole = [...parts, listed, "PK\x05\x06", ...end, fields(2, 0)];
  return new File(whole, `${folderOf(files) || "files"}.zip`);
}

/** Numbers of so many bytes each, the lowest byte first. */
const fields = (width, ...numbers) =>
  Uint8Array.from(numbers.flatMap((n) => Array.from({ length: width }, (_, at) => n >>> (8 * at))));

const crcOf = (content) =>
  ~new Uint8Array(content).reduce((crc, byte) => CRC[(crc ^ byte) & 255] ^ (crc >>> 8), -1);
