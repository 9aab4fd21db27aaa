// The timeline shows each episode as a bar. A drag scrubs, or moves an end of the bar that it starts on.

import { cleared, colourOf, INK, inkOn, pointOf, titleOf } from "./canvas.js";
import { clamp, frameAt, secondsAt, timeText } from "./clock.js";
import { END_OF_TIME, trimmed } from "./episodes.js";

const LANE_HEIGHT = 22;
const TALLEST_CANVAS = 8000;
const GRIP = 5;
const NARROWEST_USABLE_BAR = 40;
const FEWEST_FRAMES = 10;
const TICK_SPACING = 90;
const TICK_SECONDS = [0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];

/** A group for the whole recording is shown while its members are there. */
export function shownSpan(episode, tracks) {
  return (episode.last === END_OF_TIME && trimmed(episode, tracks)) || episode;
}

/** A bar goes into its group's last lane if that is free, or else into the first free one. */
function barsOf({ episodes, tracks }) {
  const bars = episodes.map((episode) => {
    const { first, last } = shownSpan(episode, tracks);
    return { episode, first, last };
  });
  const [busyUntil, laneOfGroup] = [[], new Map()];
  for (const bar of bars.sort((a, b) => a.first - b.first || a.episode.group - b.episode.group)) {
    const own = laneOfGroup.get(bar.episode.group);
    const free = busyUntil[own] < bar.first ? own : busyUntil.findIndex((last) => last + 1 < bar.first);
    bar.lane = free < 0 ? busyUntil.length : free;
    busyUntil[bar.lane] = bar.last;
    laneOfGroup.set(bar.episode.group, bar.lane);
  }
  return { bars, laneCount: busyUntil.length };
}

export class Timeline {
  constructor({ area, ruler, lanes, playhead }, recording, on) {
    Object.assign(this, { ruler, lanes, playhead, recording, on, bars: [], drag: null });
    this.zoom(0, recording.first);
    for (const canvas of [ruler, lanes]) {
      canvas.addEventListener("pointerdown", (event) => event.button || this.press(event, canvas));
      canvas.addEventListener("pointermove", (event) => this.move(event, canvas));
      canvas.addEventListener("pointerup", () => this.release());
    }
    area.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
  }

  xOf = (frame) => ((frame - this.start) / this.length) * this.width;
  frameOf = (x) => this.start + (x / this.width) * this.length;

  /** This magnifies by `factor`, and keeps the frame `anchor` in its place. A factor of 0 shows everything. */
  zoom(factor, anchor) {
    const whole = this.recording.last + 1 - this.recording.first;
    const share = factor ? (anchor - this.start) / this.length : 0;
    this.length = factor ? Math.min(Math.max(this.length / factor, FEWEST_FRAMES), whole) : whole;
    this.panTo(anchor - share * this.length);
  }

  /** A bar that is too narrow to work on comes to fill a third of the width. */
  reveal({ first, last }) {
    if (this.xOf(last + 1) - this.xOf(first) >= NARROWEST_USABLE_BAR) return;
    const length = last + 1 - first;
    this.zoom(this.length / (3 * length), first);
    this.panTo(first - length);
  }

  panTo(start) {
    this.start = clamp(start, this.recording.first, this.recording.last + 1 - this.length);
    this.isStale = true;
  }

  turnWheel(event) {
    const { deltaX, deltaY, shiftKey, ctrlKey, target } = event;
    const pans = shiftKey || Math.abs(deltaX) > Math.abs(deltaY);
    const scrolls = target === this.lanes && target.clientHeight > target.parentElement.clientHeight;
    if (scrolls && !pans && !ctrlKey) return;
    event.preventDefault();
    if (pans) this.panTo(this.frameOf(deltaX || deltaY));
    else this.zoom(2 ** (-deltaY / 200), this.frameOf(pointOf(event, this.lanes).x));
    this.on.change();
  }

  /** This finds the bar under the pointer, and the `end` of it if the pointer is on one. */
  hit(event, canvas) {
    const { x, y } = pointOf(event, canvas);
    const lane = canvas === this.lanes ? Math.floor(y / this.laneHeight) : -1;
    const beside = (bar) => Math.max(this.xOf(bar.first) - x, x - this.xOf(bar.last + 1));
    const near = this.bars.filter((bar) => bar.lane === lane && beside(bar) <= GRIP);
    const bar = near.find(({ episode }) => episode === this.selected) ?? near.sort((a, b) => beside(a) - beside(b))[0];
    const end = bar && x < this.xOf((bar.first + bar.last + 1) / 2) ? "first" : "last";
    return { bar, end: bar && beside(bar) >= -GRIP ? end : null, x };
  }

  press(event, canvas) {
    canvas.setPointerCapture(event.pointerId);
    this.drag = this.hit(event, canvas);
    const { bar, x } = this.drag;
    const frame = Math.floor(this.frameOf(x));
    this.on.seek(bar ? clamp(frame, bar.first, bar.last) : frame);
    if (bar) this.on.select(bar.episode);
  }

  move(event, canvas) {
    if (!this.drag) {
      canvas.style.cursor = this.hit(event, canvas).end ? "ew-resize" : "pointer";
      return;
    }
    const { bar, end, moved } = this.drag;
    const { x } = pointOf(event, canvas);
    if (!moved && Math.abs(x - this.drag.x) < GRIP / 2 && bar) return;
    let frame = clamp(Math.floor(this.frameOf(x)), this.recording.first, this.recording.last);
    if (end) {
      frame = end === "first" ? Math.min(frame, bar.last) : Math.max(frame, bar.first);
      this.isStale = true;
    }
    this.drag.moved = end ? { [end]: frame } : {};
    this.on.seek(frame);
  }

  release() {
    const { end, moved } = this.drag ?? {};
    Object.assign(this, { drag: null, isStale: true });
    if (end && moved) this.on.moveEnds(moved);
  }

  /** Only the playhead moves, unless something else has changed. */
  draw(state, frame, selected) {
    if (state !== this.state) {
      const { bars, laneCount } = barsOf(state);
      Object.assign(this, { bars, laneHeight: Math.min(LANE_HEIGHT, TALLEST_CANVAS / laneCount) });
      this.lanes.style.height = `${laneCount * this.laneHeight}px`;
    }
    const hasLeftView = frame !== this.frame && (frame + 1 <= this.start || frame >= this.start + this.length);
    if (hasLeftView && !this.drag) this.panTo(frame - this.length / 10);
    if (selected !== this.selected && !this.drag) this.scrollTo(selected);
    const width = this.lanes.clientWidth;
    this.isStale ||= state !== this.state || selected !== this.selected || width !== this.width;
    Object.assign(this, { state, frame, selected, width });
    if (this.isStale) {
      this.drawRuler();
      this.drawBars();
      this.isStale = false;
    }
    this.playhead.style.transform = `translateX(${this.xOf(frame + 0.5)}px)`;
  }

  scrollTo(episode) {
    const top = this.bars.find((bar) => bar.episode === episode)?.lane * this.laneHeight;
    const view = this.lanes.parentElement;
    if (top >= 0) view.scrollTop = clamp(view.scrollTop, top + this.laneHeight - view.clientHeight, top);
  }

  drawRuler() {
    const [context, { clock }] = [cleared(this.ruler), this.recording];
    const [from, to] = [this.start, this.start + this.length].map((frame) => secondsAt(clock, frame));
    const wanted = ((to - from) * TICK_SPACING) / Math.max(this.width, 1);
    const spacing = TICK_SECONDS.find((seconds) => seconds >= wanted) ?? wanted;
    context.fillStyle = INK;
    for (let tick = Math.ceil(from / spacing); tick * spacing <= to; tick++) {
      const frame = frameAt(clock, tick * spacing);
      context.fillRect(this.xOf(frame), 4, 1, 20);
      context.fillText(timeText(clock, frame), this.xOf(frame) + 4, 13);
    }
  }

  drawBars() {
    const context = cleared(this.lanes);
    for (const bar of this.bars) {
      const { episode, lane, first, last } = bar === this.drag?.bar ? { ...bar, ...this.drag.moved } : bar;
      const [left, right] = [Math.max(this.xOf(first), -GRIP), Math.min(this.xOf(last + 1), this.width + GRIP)];
      if (right < left) continue;
      const area = [left, lane * this.laneHeight + 1, Math.max(right - left - 1, 1), Math.max(this.laneHeight - 2, 1)];
      const colour = colourOf(this.recording, episode);
      context.fillStyle = colour;
      context.fillRect(...area);
      if (episode === this.selected) Object.assign(context, { strokeStyle: INK, lineWidth: 3 }).strokeRect(...area);
      if (right - left < 2 * LANE_HEIGHT || this.laneHeight < LANE_HEIGHT) continue;
      const text = `${episode.isEdited ? "✎ " : ""}${titleOf(episode)} (${episode.members.slice(0, 20).join(", ")})`;
      context.save();
      context.beginPath();
      context.rect(...area);
      context.clip();
      context.fillStyle = inkOn(colour);
      context.fillText(text, Math.max(left, 0) + GRIP, (lane + 0.5) * LANE_HEIGHT + 1);
      context.restore();
    }
  }
}
