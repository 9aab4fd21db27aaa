// An episode has a `group` number, `members`, a `first` and a `last` frame, an `activity` and a `score`.
// It is never changed in place, so a new object is one that an edit has touched.

/** As in groups.csv, a group without frames runs from 0 to here. */
export const END_OF_TIME = 2 ** 53;

export const overlaps = (episode, first, last) => episode.first <= last && first <= episode.last;
export const holdsAny = (episode, people) => episode.members.some((member) => people.includes(member));
export const unusedGroup = (episodes) => episodes.reduce((most, { group }) => Math.max(most, group), 0) + 1;

/** There is at most one, so a member and a frame name an episode. */
export function episodeOf(episodes, person, frame) {
  return episodes.find((episode) => overlaps(episode, frame, frame) && episode.members.includes(person));
}

/** The people leave their episodes between these frames. The other members stay together. */
export function withdrawn(episodes, people, first, last) {
  return episodes.flatMap((episode) => {
    if (!overlaps(episode, first, last) || !holdsAny(episode, people)) return episode;
    const members = episode.members.filter((member) => !people.includes(member));
    const pieces = [{ ...episode, members, first: Math.max(first, episode.first), last: Math.min(last, episode.last) }];
    if (episode.first < first) pieces.unshift({ ...episode, last: first - 1 });
    if (last < episode.last) pieces.push({ ...episode, first: last + 1 });
    return pieces;
  });
}

/** The result has only the members who are there, and the time when two of them are. It is null if no two are. */
export function trimmed(episode, tracks) {
  const members = episode.members.filter(
    (id) => tracks.has(id) && overlaps(tracks.get(id), episode.first, episode.last),
  );
  let [first, last, reach] = [Infinity, -Infinity, -Infinity];
  for (const track of members.map((id) => tracks.get(id)).sort((a, b) => a.first - b.first)) {
    if (track.first <= reach) {
      first = Math.min(first, track.first);
      last = Math.max(last, Math.min(track.last, reach));
    }
    reach = Math.max(reach, track.last);
  }
  [first, last] = [Math.max(first, episode.first), Math.min(last, episode.last)];
  return first <= last ? { ...episode, members, first, last } : null;
}

function continues(one, other) {
  const touches = one.last + 1 === other.first || other.last + 1 === one.first;
  const isAlike = touches && one.activity === other.activity && one.members.length === other.members.length;
  return isAlike && one.members.every((member) => other.members.includes(member));
}

/** This tidies the episodes that the state doesn't have yet, and leaves the others exactly as they are. */
export function withEpisodes(state, proposed) {
  const earlier = new Set(state.episodes);
  let episodes = proposed.filter((episode) => earlier.has(episode));
  const touched = proposed.filter((episode) => !earlier.has(episode));
  const kept = touched.map((episode) => trimmed(episode, state.tracks)).filter(Boolean);
  // Where a group comes apart, its larger part keeps the number.
  for (const episode of kept.sort((a, b) => b.members.length - a.members.length)) {
    const parts = [episode, ...episodes.filter((other) => continues(other, episode))];
    const first = Math.min(...parts.map((part) => part.first));
    const last = Math.max(...parts.map((part) => part.last));
    if (parts.length > 1) episodes = episodes.filter((other) => !parts.includes(other));
    let group = Math.min(...parts.map((part) => part.group));
    // groups.csv would read two episodes of one number at one time as one.
    if (episodes.some((other) => other.group === group && overlaps(other, first, last))) {
      group = unusedGroup([...proposed, ...episodes]);
    }
    episodes.push({ ...episode, group, first, last, isEdited: true });
  }
  return { ...state, episodes };
}
