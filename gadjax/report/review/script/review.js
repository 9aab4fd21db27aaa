// A review holds what is picked and selected, and turns the user's commands into edits.

import { clamp, timeText } from "./clock.js";
import { episodeOf, trimmed } from "./episodes.js";
import { counted, say } from "./panel.js";
import { shownSpan } from "./timeline.js";

export class Review {
  constructor(log, player, recording, onChange) {
    Object.assign(this, { log, player, recording, onChange, picked: [], place: null });
  }

  /** The selected episode is named by a member and a frame, so it outlives edits and their undoing. */
  get selected() {
    return this.place ? episodeOf(this.log.state.episodes, this.place.person, this.place.frame) : undefined;
  }

  select(episode, picked = []) {
    this.picked = picked;
    this.place = episode && {
      person: episode.members[0],
      frame: clamp(this.player.frame, episode.first, episode.last),
    };
    this.onChange();
  }

  pick(people) {
    const episodes = people.map((id) => episodeOf(this.log.state.episodes, id, this.player.frame));
    this.select(episodes.find(Boolean), people);
  }

  toggle(id) {
    this.pick(this.picked.includes(id) ? this.picked.filter((other) => other !== id) : [...this.picked, id]);
  }

  /** This goes one step up or down the unedited episodes, of which the least certain has rank 0. */
  stepByCertainty(direction) {
    const { state, stored, original } = this.log;
    const ahead = state.episodes.filter(({ isEdited, rank }) => !isEdited && (rank - stored.rank) * direction > 0);
    const [next] = ahead.sort((a, b) => (a.rank - b.rank) * direction);
    if (!next) {
      this.log.update({ rank: -1 });
      return say("There is no further unedited episode. Next starts again with the least certain.");
    }
    this.player.pause();
    this.player.seek((trimmed(next, state.tracks) ?? next).first);
    this.log.update({ rank: next.rank });
    this.select(next);
    say(`This is episode ${next.rank + 1} of ${original.episodes.length}, counted from the least certain.`);
  }

  /** This returns whether the edit was made. */
  edit(edit) {
    try {
      this.log.add(edit);
      return true;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      say(error.message);
      return false;
    }
  }

  /** `describe` gets the picked people as text and the state before the edit, and returns the message. */
  editPeople(kind, describe, options) {
    this.player.pause();
    const [people, before, companions] = [this.picked, this.log.state, this.selected?.members ?? []];
    if (!this.edit({ kind, people, frame: this.player.frame, ...options })) return;
    const episodes = [...people, ...companions].map((id) => episodeOf(this.log.state.episodes, id, this.player.frame));
    this.select(episodes.find(Boolean));
    say(describe(people.join(", "), before));
  }

  together(only) {
    const { picked } = this;
    const describe = (names) => {
      const shared = this.log.state.episodes.filter(({ members }) => members.filter((id) => picked.includes(id))[1]);
      const ahead = shared.filter(({ last }) => last >= this.player.frame).sort((a, b) => a.first - b.first);
      if (!ahead.length) return `${names} aren't in view together from here on. Use Merge if they are one person.`;
      const last = ahead.reduce((end, next) => (next.first === end + 1 ? next.last : end), ahead[0].last);
      return `Together until ${timeText(this.recording.clock, Math.min(last, this.recording.last))}: ${names}.`;
    };
    this.editPeople("together", describe, { only });
  }

  apart() {
    this.editPeople("apart", (names) => `Alone from here on, up to any later group: ${names}.`);
  }

  mergeTracks() {
    const { picked } = this;
    this.editPeople("mergeTracks", (names, before) => {
      const boxes = picked.reduce((sum, id) => sum + before.tracks.get(id).rows.length, 0);
      const dropped = boxes - this.log.state.tracks.get(picked[0]).rows.length;
      const warning = ` They were in view together, so ${counted(dropped, "row")} went. Undo if they are not one person.`;
      return `${names} are now ${picked[0]}.${dropped ? warning : ""}`;
    });
  }

  splitTrack() {
    this.editPeople("splitTrack", (name, before) => `From here on, ${name} is ${before.nextId}.`);
  }

  deleteTracks() {
    this.editPeople("deleteTracks", (names) => `Deleted from the whole recording: ${names}.`);
  }

  editEpisode(kind, options, message) {
    this.player.pause();
    const isDone = this.edit({ kind, ...this.place, ...options });
    if (isDone) say(message);
    return isDone;
  }

  takeOut(people) {
    const { members } = this.selected;
    this.editEpisode("takeOut", { people }, `Taken out of the episode: ${people.join(", ")}.`);
    const staying = members.filter((id) => !people.includes(id));
    this.select(episodeOf(this.log.state.episodes, staying[0], this.place.frame));
  }

  moveEnds(ends) {
    const { first, last } = { ...shownSpan(this.selected, this.log.state.tracks), ...ends };
    const moved = trimmed({ ...this.selected, first, last }, this.log.state.tracks);
    const isShorter = !moved || moved.first > first || moved.last < last;
    const message = isShorter ? "Moved, as far as two of its members are in view." : "Moved.";
    if (!this.editEpisode("moveEnds", { first, last }, message)) return;
    this.select(moved && episodeOf(this.log.state.episodes, moved.members[0], moved.first));
  }

  cutEpisode() {
    const { members } = this.selected;
    if (!this.editEpisode("cutEpisode", { at: this.player.frame }, "Cut in two. The later part is selected.")) return;
    this.select(episodeOf(this.log.state.episodes, members[0], this.player.frame));
  }

  get activities() {
    const names = [...this.recording.activities, ...this.log.state.episodes.map(({ activity }) => activity)];
    return [...new Set(names)].filter(Boolean);
  }

  /** The name is spelled as gadjax will read it, which takes no account of letter case. */
  nameActivity(text) {
    const typed = text.normalize("NFC").replace(/\s/g, " ").trim();
    const activity = this.activities.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed;
    if (!this.selected || activity === this.selected.activity) return;
    this.editEpisode("nameActivity", { activity }, activity ? `The activity is ${activity}.` : "It has no activity.");
  }
}
