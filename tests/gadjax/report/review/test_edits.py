"""The edit logic alone, on random edits. What each must do is checked frame by frame."""

import pytest

from gadjax.report.review.page import joined_script

RANDOM_EDITS = """(seed) => {
  const below = (count) => (seed = (seed * 16807) % 2147483647) % count;
  const [ids, FRAMES] = [[..."abcdefg"], 30];
  const spans = ids.map(() => [below(10), 18 + below(12)]);
  const frames = spans.map(([first, last]) => Array.from({ length: last + 1 - first }, (_, step) => first + step));
  const table = { frame: Float64Array.from(frames.flat()) };
  let state = { table, tracks: tracksOf(table, ids, frames.map((own) => own.length)), episodes: [], nextId: "1" };
  const isThere = (id, at) => state.tracks.has(id) && overlaps(state.tracks.get(id), at, at);
  const company = ({ episodes }, id, at) =>
    (episodeOf(episodes, id, at)?.members ?? [id]).filter((member) => isThere(member, at)).sort().join();
  const faults = [];
  const kinds = [...Array(5).fill("together"), "apart", "moveEnds", "cutEpisode", "takeOut"];
  kinds.push("mergeTracks", "splitTrack");
  let made = 0;
  for (let count = 0; count < 40 && state.tracks.size > 2; count++) {
    const [before, everyone, frame] = [state, [...state.tracks.keys()], below(FRAMES)];
    const people = [...new Set([0, 1, 2].map(() => everyone[below(everyone.length)]))];
    const kind = count === 30 ? "deleteTracks" : kinds[below(kinds.length)];
    const edit = { kind, people, frame, person: people[0], only: below(2), first: below(15), last: 15 + below(15) };
    const episode = episodeOf(state.episodes, edit.person, frame);
    if (!episode && ["moveEnds", "cutEpisode", "takeOut"].includes(kind)) continue;
    try {
      state = edited(state, { ...edit, at: below(FRAMES) });
    } catch (error) {
      if (error instanceof RangeError) continue;
      throw error;
    }
    made++;
    const check = (holds, what) => holds || faults.push(`${what} after ${JSON.stringify(edit)}`);
    for (const { members, first, last } of state.episodes) {
      check(members.length > 1 && members.every((id) => state.tracks.has(id)) && first <= last, "a broken episode");
    }
    for (let at = 0; at < FRAMES; at++) {
      const now = state.episodes.filter((one) => overlaps(one, at, at));
      const members = now.flatMap((one) => one.members);
      check(new Set(members).size === members.length, "someone in two episodes");
      check(new Set(now.map((one) => one.group)).size === now.length, "two episodes of one number");
      const keepsCompany = kind === "cutEpisode" || (at < frame && ["together", "apart", "splitTrack"].includes(kind));
      for (const id of everyone.filter((one) => keepsCompany && isThere(one, at))) {
        check(company(state, id, at) === company(before, id, at), "another past");
      }
      if (kind === "moveEnds" && overlaps(edit, at, at)) {
        const there = episode.members.filter((id) => isThere(id, at));
        check(!there.length || company(state, there[0], at) === there.sort().join(), "other members");
      }
    }
    const present = people.filter((id) => isThere(id, frame)).sort();
    const companies = present.map((id) => company(state, id, frame));
    if (kind === "together") check(new Set(companies).size <= 1, "not together");
    if (kind === "together" && edit.only) check(companies.every((one) => one === present.join()), "not by themselves");
    if (kind === "apart") check(companies.join() === present.join(), "not alone");
    for (const { rows } of state.tracks.values()) {
      check(rows.every((row, place) => !place || table.frame[row] > table.frame[rows[place - 1]]), "a frame twice");
    }
  }
  return { made, faults };
}"""


@pytest.fixture
def logic(user):
    user.page.add_script_tag(content=joined_script(without="main.js"))
    return user.page


def test_random_edits_keep_the_rules(logic):
    runs = logic.evaluate(f"Array.from({{ length: 300 }}, (_, run) => ({RANDOM_EDITS})(1000 + run))")
    assert not [fault for run in runs for fault in run["faults"]][:3]
    assert sum(run["made"] for run in runs) > 3000


def test_putting_people_together_leaves_their_later_groups_alone(logic):
    found = logic.evaluate(
        """() => {
          const tracks = new Map([..."abc"].map((id) => [id, { first: 1, last: 100 }]));
          const episodes = [{ group: 1, members: ["a", "c"], first: 60, last: 90, activity: "" }];
          const state = edited({ tracks, episodes }, { kind: "together", people: ["a", "b"], frame: 10 });
          return state.episodes.map(({ members, first, last }) => [members.join(""), first, last]);
        }"""
    )
    assert sorted(found) == [["ab", 10, 59], ["ac", 60, 90]]
