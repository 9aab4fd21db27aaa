// Saving downloads the files, since a page may not write into a folder, and says what to do with them.

import { groupsFile, ownTracksFile, tracksFile } from "./files.js";
import { byId, element } from "./panel.js";
import { unpackColumn, unpackText } from "./unpack.js";

function folderOfPage() {
  const path = decodeURIComponent(new URL(".", location.href).pathname);
  return path.replace(/^\/(?=[A-Za-z]:)/, "").replace(/(?<=.)\/$/, "");
}

function forShell(path) {
  if (/^[\w/.:-]+$/.test(path)) return path;
  return /^[A-Za-z]:[^$`%]*$/.test(path) ? `"${path}"` : `'${path.replaceAll("'", "'\\''")}'`;
}

async function changedTracks({ original, state }, { ownTracks, countsFromZero }) {
  if (!ownTracks) return ["tracks.txt", tracksFile(state, countsFromZero)];
  const [text, rowOfLine] = await Promise.all([unpackText(ownTracks.text), unpackColumn(ownTracks.rowOfLine)]);
  return [ownTracks.path, ownTracksFile(original, state, { ...ownTracks, text, rowOfLine })];
}

export async function saveFiles(log, data) {
  // Tracks that were saved once may be in the folder by now, so they are saved again even if their edits are undone.
  const withTracks = log.state.tracks !== log.original.tracks || log.stored.tracksWereSaved;
  const files = [["groups.csv", groupsFile(log.state)]];
  if (withTracks) files.push(await changedTracks(log, data));

  const list = byId("saved-files");
  for (const link of list.querySelectorAll("a")) URL.revokeObjectURL(link.href);
  list.replaceChildren();
  for (const [path, pieces] of files) {
    const [name, href] = [path.split("/").at(-1), URL.createObjectURL(new Blob(pieces))];
    const link = element("a", { href, download: name, textContent: name });
    const place = element("code", { textContent: `${folderOfPage()}/${path}` });
    list.appendChild(element("li")).append(link, " replaces ", place);
    link.click();
  }
  byId("render-command").textContent = `gadjax render ${forShell(folderOfPage())}`;
  log.update({ isSaved: true, tracksWereSaved: withTracks });
  byId("saved").showModal();
}
