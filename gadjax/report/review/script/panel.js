// The panel shows the picked people and the selected episode. The user's text only ever becomes `textContent`.

import { colourOf } from "./canvas.js";
import { timeText } from "./clock.js";
import { shownSpan } from "./timeline.js";

export const byId = (id) => document.getElementById(id);
export const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

export function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

export function say(message) {
  byId("message").textContent = message;
}

function showChips(list, ids, title, onClick) {
  const chip = (id) => element("button", { className: "chip", textContent: id, title, onclick: () => onClick(id) });
  byId(list).replaceChildren(...ids.map(chip));
}

export function showPicked(picked, onUnpick) {
  showChips("picked", picked, "Unpick", onUnpick);
  byId("how-to-pick").hidden = picked.length > 0;
}

export function showEpisode(episode, { tracks }, recording, onTakeOut) {
  byId("episode").hidden = !episode;
  byId("how-to-select").hidden = Boolean(episode);
  if (!episode) return;
  const { first, last } = shownSpan(episode, tracks);
  const [from, to] = [first, Math.min(last, recording.last)].map((frame) => timeText(recording.clock, frame));
  const certainty = episode.isEdited ? "edited" : `score ${episode.score.toFixed(2)}`;
  byId("episode-title").textContent = `Group ${episode.group} · ${from} to ${to} · ${certainty}`;
  byId("episode-title").style.borderColor = colourOf(recording, episode);
  byId("activity").value = episode.activity;
  showChips("members", episode.members, "Take out of the whole episode", onTakeOut);
}

export function showActivities(names, current, onChoose) {
  const choice = (name) => {
    return element("button", { textContent: name, ariaPressed: name === current, onclick: () => onChoose(name) });
  };
  byId("activities").replaceChildren(...names.map(choice));
}

export function showLog({ stored, isKept }) {
  const standing = stored.isSaved ? "saved" : "not saved yet";
  byId("edit-count").textContent = stored.edits.length ? `${counted(stored.done, "edit")}, ${standing}` : "";
  byId("no-storage").hidden = isKept;
}

export function showFrame({ frame, isPlaying }, { clock }) {
  byId("time").textContent = `${timeText(clock, frame)} · frame ${frame}`;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
}
