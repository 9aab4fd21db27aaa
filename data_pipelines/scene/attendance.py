"""When the members of groups are in view in a scene."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from jaxtyping import Int

from data_pipelines.geometry.chunks import between
from data_pipelines.grouping import Group, Grouping, TrackId
from data_pipelines.scene.rows import SceneRows


class SceneAttendance(SceneRows):
    def attendance(
        self, groups: Iterable[Group], in_turns: bool = False
    ) -> Iterator[tuple[Int[np.ndarray, " S"], Int[np.ndarray, " S"]]]:
        """For each group, this yields those of its frames from its first row to its last, and its members in each.

        With `in_turns`, a member who skips most tracked frames is taken to be sampled in turns with the others, and
        to be in view between their rows.
        """
        seen: dict[TrackId, Int[np.ndarray, " F"]] = {}
        for group in groups:
            seen = seen or self.times_by_person()
            start, stop = 0, len(self.frames)
            if group.frames is not None:
                start, stop = self.frames.searchsorted([group.frames[0], group.frames[1] + 1]).tolist()
            within = (seen[member][between(seen[member], start, stop)] for member in group.members)
            members = [times for times in within if len(times)]
            first = min((int(times[0]) for times in members), default=0)
            counts = np.zeros(max((int(times[-1]) + 1 for times in members), default=0) - first, np.int32)
            for times in members:
                begin, end = times[0] - first, times[-1] + 1 - first
                is_unbroken = end - begin == len(times)
                if is_unbroken or (in_turns and 2 * np.count_nonzero(np.diff(times) > 1) >= len(times) - 1):
                    counts[begin:end] += 1
                else:
                    counts[times - first] += 1
            yield self.frames[first : first + len(counts)], counts

    def together(self, groups: Iterable[Group]) -> list[tuple[int, int] | None]:
        """For each group, the first and the last of its frames that hold two of its members."""
        spans = []
        for frames, counts in self.attendance(groups):
            # Tracks that are sampled in turns share time, but no frame.
            shared = frames[counts > 1] if (counts > 1).any() else frames
            spans.append((int(shared[0]), int(shared[-1])) if len(shared) else None)
        return spans

    def spans(self, groups: Sequence[Group]) -> list[tuple[int, int] | None]:
        """A group that names no frames gets those of `together`."""
        together = iter(self.together(group for group in groups if group.frames is None))
        return [group.frames or next(together) for group in groups]

    def sizes(self, groups: Iterable[Group]) -> list[int]:
        """The most members that each group has in view at once. The fragments of one person's track count as one."""
        return [int(counts.max(initial=0)) for _, counts in self.attendance(groups, in_turns=True)]

    def timed(self, grouping: Grouping) -> Grouping:
        """With each group's frames, and without the groups whose members never meet."""
        groups = zip(grouping.groups, self.together(grouping.groups), self.sizes(grouping.groups), strict=True)
        return Grouping.among(
            self.ids, (dataclasses.replace(one, frames=span) for one, span, size in groups if size > 1)
        )

    def main_groups(self, grouping: Grouping) -> Grouping:
        """Each person is put in the group where they spend most frames here, unless they are mostly alone."""
        seen = {track: self.frames[times] for track, times in self.times_by_person().items()}
        spent: dict[TrackId, Counter[int]] = {track: Counter() for track in self.ids}
        activities: dict[int, Counter[str]] = {}
        for lineage, group in zip(grouping.lineages(), grouping.groups, strict=True):
            first, last = group.frames or (-np.inf, np.inf)
            for member in filter(seen.__contains__, group.members):
                frames = int(((seen[member] >= first) & (seen[member] <= last)).sum())
                spent[member][lineage] += frames
                activities.setdefault(lineage, Counter())[group.activity] += frames
        members: dict[int, list[TrackId]] = {}
        for track, in_groups in spent.items():
            if in_groups and 2 * in_groups.total() >= len(seen[track]):
                members.setdefault(in_groups.most_common(1)[0][0], []).append(track)
        groups = (Group(tuple(tracks), activities[main].most_common(1)[0][0]) for main, tracks in members.items())
        return Grouping.among(self.ids, groups).at_least(2)
