// Each edit is a pure function from a state, { table, tracks, episodes, nextId }, to the next one.
// Its arguments are plain data, so a list of edits can be stored and made again.

import { END_OF_TIME, episodeOf, holdsAny, overlaps, unusedGroup, withdrawn, withEpisodes } from "./episodes.js";
import { joinedTrack, rowsBefore, rowsBetween, trackOf } from "./tracks.js";

/** This gives the episodes of the groups that the people are in now, up to the `last` frame before another group. */
function stretchFrom({ episodes }, people, frame) {
  const theirs = episodes.filter((episode) => episode.last >= frame && holdsAny(episode, people));
  const groups = theirs.filter((episode) => episode.first <= frame).map((episode) => episode.group);
  const others = theirs.filter((episode) => !groups.includes(episode.group));
  const last = others.reduce((soonest, episode) => Math.min(soonest, episode.first - 1), END_OF_TIME);
  return { current: theirs.filter((episode) => episode.first <= last), last };
}

/** With `only`, they leave the others in their groups behind. Otherwise those come along. */
function together(state, { people, frame, only }) {
  const { current, last } = stretchFrom(state, people, frame);
  const joined = only ? [] : current;
  const changes = joined.flatMap((episode) => [episode.first, episode.last + 1]);
  const starts = [...new Set([frame, ...changes.filter((at) => at > frame && at < last + 1)])].sort((a, b) => a - b);
  const adjoining = [frame - 1, last + 1].map((at) => episodeOf(state.episodes, people[0], at));
  const same = adjoining.find((episode) => episode && people.every((id) => episode.members.includes(id)));
  let model = (!only && same) || { group: unusedGroup(state.episodes), activity: current[0]?.activity ?? "" };
  let episodes = state.episodes;
  starts.forEach((first, place) => {
    const until = place + 1 < starts.length ? starts[place + 1] - 1 : last;
    const parts = joined.filter((episode) => overlaps(episode, first, until));
    model = parts.sort((a, b) => b.members.length - a.members.length)[0] ?? model;
    const members = [...new Set([...parts.flatMap((part) => part.members), ...people])];
    const episode = { group: model.group, activity: model.activity, members, first, last: until, score: 1 };
    episodes = [...withdrawn(episodes, members, first, until), episode];
  });
  return withEpisodes(state, episodes);
}

function apart(state, { people, frame }) {
  const leave = (episodes, id) => withdrawn(episodes, [id], frame, stretchFrom(state, [id], frame).last);
  return withEpisodes(state, people.reduce(leave, state.episodes));
}

function takeOut(state, { person, frame, people }) {
  const { first, last } = episodeOf(state.episodes, person, frame);
  return withEpisodes(state, withdrawn(state.episodes, people, first, last));
}

/** Where the episode grows, its members leave whatever else they were in. */
function moveEnds(state, { person, frame, first, last }) {
  if (first > last) throw new RangeError("An episode can't end before it starts.");
  const episode = episodeOf(state.episodes, person, frame);
  const others = state.episodes.filter((other) => other !== episode);
  return withEpisodes(state, [...withdrawn(others, episode.members, first, last), { ...episode, first, last }]);
}

function replaced(state, episode, changes) {
  const pieces = changes.map((change) => ({ ...episode, ...change, isEdited: true }));
  return { ...state, episodes: state.episodes.flatMap((other) => (other === episode ? pieces : other)) };
}

function nameActivity(state, { person, frame, activity }) {
  return replaced(state, episodeOf(state.episodes, person, frame), [{ activity }]);
}

function cutEpisode(state, { person, frame, at }) {
  const episode = episodeOf(state.episodes, person, frame);
  if (at <= episode.first || at > episode.last) throw new RangeError("Go to a frame inside the episode first.");
  return replaced(state, episode, [{ last: at - 1 }, { first: at }]);
}

function withMembers(episodes, person, change) {
  return episodes.map((one) => (one.members.includes(person) ? { ...one, members: change(one.members) } : one));
}

function mergeTwo(state, kept, other) {
  const { table, tracks } = state;
  let episodes = state.episodes;
  const [ofKept, ofOther] = [kept, other].map((id) => episodes.filter((episode) => episode.members.includes(id)));
  // Where the two are in different groups, the one with more boxes there decides.
  for (const one of ofKept) {
    for (const rival of ofOther.filter((episode) => episode !== one && overlaps(episode, one.first, one.last))) {
      const [first, last] = [Math.max(one.first, rival.first), Math.min(one.last, rival.last)];
      const boxCount = (id) => rowsBetween(table, tracks.get(id), first, last).length;
      episodes = withdrawn(episodes, [boxCount(other) > boxCount(kept) ? kept : other], first, last);
    }
  }
  episodes = withMembers(episodes, other, (members) => [...new Set(members.map((id) => (id === other ? kept : id)))]);
  const merged = new Map(tracks).set(kept, joinedTrack(table, tracks.get(kept), tracks.get(other)));
  merged.delete(other);
  return withEpisodes({ ...state, tracks: merged }, episodes);
}

/** The first of the people keeps their id, and their box in any frame that the tracks share. */
function mergeTracks(state, { people: [kept, ...others] }) {
  return others.reduce((merged, other) => mergeTwo(merged, kept, other), state);
}

/** From this frame on the track has a new id, which takes the old one's place in its groups. */
function splitTrack(state, { people: [person], frame }) {
  const { table, nextId } = state;
  const track = state.tracks.get(person);
  const count = rowsBefore(table, track, frame);
  if (count === 0 || count === track.rows.length) throw new RangeError("Go to a frame inside the track first.");
  const tracks = new Map(state.tracks);
  tracks.set(person, trackOf(table, track.rows.subarray(0, count)));
  tracks.set(nextId, trackOf(table, track.rows.subarray(count)));
  const episodes = state.episodes.map((episode) => {
    const isAffected = episode.last >= frame && episode.members.includes(person);
    return isAffected ? { ...episode, members: [...episode.members, nextId] } : episode;
  });
  return withEpisodes({ ...state, tracks, nextId: String(BigInt(nextId) + 1n) }, episodes);
}

function deleteTracks(state, { people }) {
  const tracks = new Map(state.tracks);
  for (const person of people) tracks.delete(person);
  return withEpisodes({ ...state, tracks }, withdrawn(state.episodes, people, -Infinity, Infinity));
}

const EDITS = { together, apart, takeOut, moveEnds, nameActivity, cutEpisode, mergeTracks, splitTrack, deleteTracks };

/** An edit that makes no sense throws a RangeError, whose message is for the user. */
export const edited = (state, edit) => EDITS[edit.kind](state, edit);
