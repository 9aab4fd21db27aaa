// A state is written here as the files that gadjax reads. Each file is a list of pieces of text.

import { END_OF_TIME } from "./episodes.js";

const LINES_IN_A_PIECE = 50_000;
const NO_ID = "-1";

/** Text that a spreadsheet would run as a formula gets a leading apostrophe, which gadjax takes off again. */
function cell(text) {
  if (/^(-?\d+)?$/.test(text)) return text;
  return `"${text.replace(/^[=+\-@\t\r']/, "'$&").replaceAll('"', '""')}"`;
}

export function groupsFile({ episodes }) {
  const inOrder = [...episodes].sort((a, b) => a.first - b.first || a.group - b.group);
  const lines = inOrder.flatMap(({ members, group, activity, first, last }) => {
    const frames = last === END_OF_TIME ? [first || "", ""] : [first, last];
    return members.map((id) => `${[cell(id), group, cell(activity), ...frames].join(",")}\n`);
  });
  return ["track,group,activity,first_frame,last_frame\n", lines.join("")];
}

/** Each row of the table gets its id's cell, or nothing if it is deleted. */
function idCells({ table, tracks }) {
  const cells = new Array(table.frame.length).fill(undefined);
  tracks.forEach((track, id) => {
    const text = cell(id);
    for (const row of track.rows) cells[row] = text;
  });
  return cells;
}

const hasFrameZero = ({ tracks }) => [...tracks.values()].some((track) => track.first === 0);

/** The file has the layout that `predict` writes. */
export function tracksFile(state, countsFromZero) {
  const { table } = state;
  const names = table.w ? ["x", "y", "w", "h"] : ["x", "y"];
  const unused = table.w && !table.facing ? ",1,-1,-1,-1" : "";
  const pieces = table.facing ? [`frame,id,${names},facing_rad\n`] : [];
  // Only a row in frame 0 tells that the video starts there, so nobody gets one.
  if (countsFromZero && !hasFrameZero(state)) pieces.push(`0,${NO_ID},${names.map(() => 0)}${unused}\n`);

  const ids = idCells(state);
  const line = (row) => {
    const facing = table.facing ? `,${table.hasFacing[row] ? table.facing[row] : ""}` : "";
    return `${table.frame[row]},${ids[row]},${names.map((name) => table[name][row])}${unused}${facing}\n`;
  };
  const rows = [...state.tracks.values()].flatMap((track) => Array.from(track.rows));
  rows.sort((a, b) => table.frame[a] - table.frame[b]);
  for (let start = 0; start < rows.length; start += LINES_IN_A_PIECE) {
    const piece = rows.slice(start, start + LINES_IN_A_PIECE);
    pieces.push(piece.map(line).join(""));
  }
  return pieces;
}

/** In the user's own file only ids change and lines go. Its other lines and columns stay letter for letter. */
export function ownTracksFile(original, state, { text, rowOfLine, separator, idColumn }) {
  const [before, after] = [idCells(original), idCells(state)];
  const [indent, gap, plain] =
    separator === " " ? ["\\s*", "\\s+", '[^\\s"]'] : ["", `[${separator}]`, `[^${separator}"]`];
  const anyCell = `(?:"[^"]*"|${plain})*`;
  const upToId = new RegExp(`^(${indent}(?:${anyCell}${gap}){${idColumn}})${anyCell}`);
  const losesFrameZero = hasFrameZero(original) && !hasFrameZero(state);
  const lines = text.split("\n").flatMap((line, number) => {
    const row = rowOfLine[number];
    if (row < 0 || after[row] === before[row]) return line;
    const id = after[row] ?? (losesFrameZero && state.table.frame[row] === 0 ? NO_ID : undefined);
    return id === undefined ? [] : line.replace(upToId, (_, start) => start + id);
  });
  return [lines.join("\n")];
}
