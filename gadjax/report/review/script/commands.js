// Each command has a key, and a button of the same name where the page has one.

import { frameAt, secondsAt } from "./clock.js";
import { byId, say } from "./panel.js";
import { saveFiles } from "./saving.js";
import { shownSpan } from "./timeline.js";

export function commandsFor(review, timeline, data) {
  const { log, player, recording } = review;
  const picks = (fewest) => () => review.picked.length >= fewest;
  const picksTracks = (fewest, most) => () => !data.noTrackEdits && picks(fewest)() && !picks(most + 1)();
  const hasEpisode = () => Boolean(review.selected);
  const goTo = (frame) => {
    player.pause();
    player.seek(frame);
  };
  const skip = (seconds) => goTo(frameAt(recording.clock, secondsAt(recording.clock, player.frame) + seconds));
  const zoom = (factor) => {
    timeline.zoom(factor, player.frame);
    review.onChange();
  };
  const step = (direction) => {
    review.stepByCertainty(direction);
    if (review.selected) timeline.reveal(shownSpan(review.selected, log.state.tracks));
    review.onChange();
  };
  const travel = (way, message) => {
    review.picked = [];
    log[way]();
    say(message);
  };
  return {
    play: { keys: [" "], run: () => (player.isPlaying ? player.pause() : player.play()) },
    back: { keys: ["arrowleft"], run: () => goTo(player.frame - recording.stride) },
    forward: { keys: ["arrowright"], run: () => goTo(player.frame + recording.stride) },
    "second-back": { keys: ["shift+arrowleft"], run: () => skip(-1) },
    "second-forward": { keys: ["shift+arrowright"], run: () => skip(1) },
    beginning: { keys: ["home"], run: () => goTo(recording.first) },
    end: { keys: ["end"], run: () => goTo(recording.last) },
    "zoom-in": { keys: ["+", "="], run: () => zoom(2) },
    "zoom-out": { keys: ["-"], run: () => zoom(0.5) },
    "zoom-all": { keys: ["0"], run: () => zoom(0) },
    next: { keys: ["n"], run: () => step(1) },
    previous: { keys: ["p"], run: () => step(-1) },
    unpick: { keys: ["escape"], run: () => review.pick([]) },
    together: { keys: ["t"], can: picks(2), run: () => review.together(false) },
    "only-these": { keys: ["o"], can: picks(2), run: () => review.together(true) },
    apart: { keys: ["a"], can: picks(1), run: () => review.apart() },
    merge: { keys: ["m"], can: picksTracks(2, Infinity), run: () => review.mergeTracks() },
    split: { keys: ["s"], can: picksTracks(1, 1), run: () => review.splitTrack() },
    delete: { keys: ["delete", "backspace"], can: picksTracks(1, Infinity), run: () => review.deleteTracks() },
    "start-here": { keys: ["["], can: hasEpisode, run: () => review.moveEnds({ first: player.frame }) },
    "end-here": { keys: ["]"], can: hasEpisode, run: () => review.moveEnds({ last: player.frame }) },
    cut: { keys: ["c"], can: hasEpisode, run: () => review.cutEpisode() },
    dissolve: { keys: ["x"], can: hasEpisode, run: () => review.takeOut(review.selected.members) },
    rename: { keys: ["e"], can: hasEpisode, run: () => byId("activity").select() },
    undo: { keys: ["ctrl+z"], can: () => log.canUndo, run: () => travel("undo", "Undone.") },
    redo: { keys: ["ctrl+shift+z", "ctrl+y"], can: () => log.canRedo, run: () => travel("redo", "Redone.") },
    save: { keys: ["ctrl+s"], run: () => saveFiles(log, data).catch((error) => say(`Nothing was saved: ${error}`)) },
  };
}

function keyName(event) {
  // Some keyboards need Shift or AltGr to type a sign such as + or [.
  if (/^[^a-z]$/i.test(event.key) && (event.altKey || !(event.ctrlKey || event.metaKey))) return event.key;
  const held = { "ctrl+": event.ctrlKey || event.metaKey, "alt+": event.altKey, "shift+": event.shiftKey };
  const prefixes = Object.keys(held).filter((prefix) => held[prefix]);
  return prefixes.join("") + event.key.toLowerCase();
}

export function bindCommands(commands) {
  for (const [name, { run }] of Object.entries(commands)) byId(name)?.addEventListener("click", run);
  addEventListener("keydown", (event) => {
    const key = keyName(event);
    const command = Object.values(commands).find(({ keys }) => keys.includes(key));
    const isTyping = event.target.matches("input[type=text]") && key !== "ctrl+s";
    if (!command || isTyping || byId("saved").open) return;
    event.preventDefault();
    // This takes in a typed activity, and keeps the space bar from also pressing the last button.
    event.target.blur();
    if (command.can?.() ?? true) command.run();
    else say("That key has nothing to work on. Most need picked people or a selected episode.");
  });
}

export function enableButtons(commands) {
  for (const [name, { can }] of Object.entries(commands)) if (can && byId(name)) byId(name).disabled = !can();
}
