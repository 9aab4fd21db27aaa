// The `table` has a column each for frame, x, y, w, h and facing, and never changes.
// A track lists its `rows` of that table in order of time, and has a `first` and a `last` frame.

import { countWhile } from "./clock.js";

export function trackOf(table, rows) {
  return { rows, first: table.frame[rows[0]], last: table.frame[rows[rows.length - 1]] };
}

/** The table holds one person's rows after another's. The result maps ids to tracks. */
export function tracksOf(table, ids, rowCounts) {
  const everyRow = new Uint32Array(table.frame.length).map((_, row) => row);
  const tracks = new Map();
  let start = 0;
  ids.forEach((id, person) => {
    const rows = everyRow.subarray(start, start + rowCounts[person]);
    if (rows.length) tracks.set(id, trackOf(table, rows));
    start += rows.length;
  });
  return tracks;
}

export function rowsBefore(table, { rows }, frame) {
  return countWhile(rows.length, (place) => table.frame[rows[place]] < frame);
}

export function rowsBetween(table, track, first, last) {
  return track.rows.subarray(rowsBefore(table, track, first), rowsBefore(table, track, last + 1));
}

/** In a frame that both tracks have, the first one's row is kept. */
export function joinedTrack(table, kept, other) {
  const taken = new Set(Array.from(kept.rows, (row) => table.frame[row]));
  const rows = [...kept.rows, ...other.rows.filter((row) => !taken.has(table.frame[row]))];
  return trackOf(table, Uint32Array.from(rows.sort((a, b) => table.frame[a] - table.frame[b])));
}

/** As in groups.mp4, a box moves to the person's next one, or else stays until the next tracked frame. */
export function boxesAt({ table, tracks }, frame, { step, longestGap, period }) {
  const boxes = [];
  tracks.forEach((track, id) => {
    if (frame < track.first || frame >= track.last + step) return;
    const place = rowsBefore(table, track, frame + 1) - 1;
    const [row, next] = [track.rows[place], track.rows[place + 1]];
    const gap = table.frame[next] - table.frame[row];
    const crossesSeam = period && Math.abs(table.x[next] - table.x[row]) >= period / 2;
    const isBridged = gap <= longestGap && !crossesSeam;
    if (!isBridged && frame >= table.frame[row] + step) return;
    const share = (frame - table.frame[row]) / gap;
    const [x, y, w, h] = [table.x, table.y, table.w, table.h].map((column) => {
      if (!column) return 0;
      return isBridged ? column[row] + share * (column[next] - column[row]) : column[row];
    });
    boxes.push({ id, x, y, w, h, facing: table.hasFacing?.[row] ? table.facing[row] : null });
  });
  return boxes;
}
