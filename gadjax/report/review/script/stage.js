// The stage draws one frame's people over the video, or with their paths, and lets the user pick them.

import { cleared, colourOf, drawLabel, INK, LABEL_HEIGHT, pointOf, titleOf } from "./canvas.js";
import { clamp } from "./clock.js";
import { overlaps } from "./episodes.js";
import { boxesAt, rowsBetween } from "./tracks.js";

const SMALLEST_BOX = 12;
const GROUP_MARGIN = 6;
const SHORTEST_DRAG = 5;
const MOST_ZOOM = 32;
const PATH_SECONDS = 3;
const PATH_POINTS = 24;
const PICKED_COLOUR = "#ffe600";

const contains = (area, x, y) => x >= area.x && x <= area.x + area.w && y >= area.y && y <= area.y + area.h;

/** An id stands at the foot of its box, or below a box that it would cover. */
const labelOffset = ({ h }) => (h < 2 * LABEL_HEIGHT ? h : h - LABEL_HEIGHT);

function around(areas, margin) {
  const [x, y] = ["x", "y"].map((axis) => Math.min(...areas.map((area) => area[axis])) - margin);
  const right = Math.max(...areas.map((area) => area.x + area.w)) + margin;
  const bottom = Math.max(...areas.map((area) => area.y + area.h)) + margin;
  return { x, y, w: right - x, h: bottom - y };
}

function outline(context, { x, y, w, h }, strokeStyle, lineWidth) {
  Object.assign(context, { strokeStyle, lineWidth }).strokeRect(x, y, w, h);
}

export class Stage {
  /** `on.click` gets an id or undefined, and `on.enclose` the ids inside a dragged rectangle. */
  constructor(canvas, recording, on) {
    Object.assign(this, { canvas, recording, boxes: [], drag: null, lens: { zoom: 1, x: 0, y: 0 } });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.magnify(2 ** (-event.deltaY / 300), pointOf(event, canvas));
      on.change();
    });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      const start = { ...pointOf(event, canvas), w: 0, h: 0 };
      this.drag = { start, area: start, id: this.personAt(start) };
      on.press();
    });
    canvas.addEventListener("pointermove", (event) => {
      const point = { ...pointOf(event, canvas), w: 0, h: 0 };
      canvas.style.cursor = this.personAt(point) === undefined ? "crosshair" : "pointer";
      if (!this.drag) return;
      this.drag.area = around([this.drag.start, point], 0);
      on.change();
    });
    canvas.addEventListener("pointerup", () => {
      if (!this.drag) return;
      const { area, id } = this.drag;
      this.drag = null;
      const inside = this.boxes.filter(({ x, y, w, h }) => contains(area, x + w / 2, y + h / 2));
      if (Math.max(area.w, area.h) < SHORTEST_DRAG) on.click(id);
      else on.enclose(inside.map((box) => box.id));
    });
  }

  /** The lens scales the picture and then shifts it. The point under the pointer stays where it is. */
  magnify(factor, pointer) {
    const { lens, canvas } = this;
    const zoom = clamp(lens.zoom * factor, 1, MOST_ZOOM);
    const shift = (axis, side) => {
      const unzoomed = (pointer[axis] - lens[axis]) / lens.zoom;
      return clamp(pointer[axis] - unzoomed * zoom, side * (1 - zoom), 0);
    };
    this.lens = { zoom, x: shift("x", canvas.clientWidth), y: shift("y", canvas.clientHeight) };
  }

  /** A person's id counts as part of their box. Where boxes overlap, the one with the nearest centre is meant. */
  personAt({ x, y }) {
    const distance = (box) => Math.hypot(box.x + box.w / 2 - x, box.y + box.h / 2 - y);
    const isUnder = (box) => contains({ ...box, h: labelOffset(box) + LABEL_HEIGHT }, x, y);
    return this.boxes.filter(isUnder).sort((a, b) => distance(a) - distance(b))[0]?.id;
  }

  /** The result maps the tracks' x and y to the canvas, where the picture is centred and as large as fits. */
  projection(video) {
    const { bounds, hasImageSize, onGround } = this.recording;
    const [left, top, width, height] = video && !hasImageSize ? [0, 0, video.videoWidth, video.videoHeight] : bounds;
    const [shapeX, shapeY] = video ? [video.videoWidth, video.videoHeight] : [width, height];
    const [{ clientWidth, clientHeight }, lens] = [this.canvas, this.lens];
    const fit = Math.min(clientWidth / shapeX, clientHeight / shapeY);
    const [scaleX, scaleY] = [(fit * shapeX) / width, ((fit * shapeY) / height) * (onGround ? -1 : 1)];
    return (x, y) => [
      lens.x + lens.zoom * (clientWidth / 2 + (x - left - width / 2) * scaleX),
      lens.y + lens.zoom * (clientHeight / 2 + (y - top - height / 2) * scaleY),
    ];
  }

  /** `video` is null where there is none. */
  draw(state, frame, video, { picked, selected }) {
    const [context, project] = [cleared(this.canvas), this.projection(video)];
    if (video) video.style.transform = `translate(${this.lens.x}px, ${this.lens.y}px) scale(${this.lens.zoom})`;
    const everyone = boxesAt(state, frame, this.recording).map((box) => {
      const [[left, top], [right, bottom]] = [project(box.x, box.y), project(box.x + box.w, box.y + box.h)];
      const [w, h] = [right - left, bottom - top].map((side) => Math.max(side, SMALLEST_BOX));
      return { ...box, x: (left + right - w) / 2, y: (top + bottom - h) / 2, w, h };
    });
    const { clientWidth, clientHeight } = this.canvas;
    this.boxes = everyone.filter(({ x, y, w, h }) => x + w > 0 && y + h > 0 && x < clientWidth && y < clientHeight);
    const boxOf = new Map(this.boxes.map((box) => [box.id, box]));
    const groups = state.episodes
      .filter((episode) => overlaps(episode, frame, frame))
      .map((episode) => ({ episode, members: episode.members.flatMap((id) => boxOf.get(id) ?? []) }))
      .filter(({ members }) => members.length);
    for (const { episode, members } of groups)
      for (const box of members) box.colour = colourOf(this.recording, episode);

    for (const box of this.boxes) {
      const colour = box.colour ?? this.recording.aloneColour;
      if (!video) this.drawPath(context, state, box.id, frame, project, colour);
      this.drawPerson(context, box, colour, picked.includes(box.id));
    }
    for (const { episode, members } of groups) {
      const [area, colour] = [around(members, GROUP_MARGIN), colourOf(this.recording, episode)];
      if (episode === selected) outline(context, area, video ? "#fff" : INK, 6);
      outline(context, area, colour, 2);
      drawLabel(context, titleOf(episode), Math.max(area.x - 1, 0), Math.max(area.y - LABEL_HEIGHT, 0), colour);
    }
    for (const { id, x, y, h, colour = this.recording.aloneColour } of this.boxes) {
      const top = y + labelOffset({ h });
      drawLabel(context, id, Math.max(x, 0), clamp(top, 0, clientHeight - LABEL_HEIGHT), colour);
    }
    if (this.drag) outline(context, this.drag.area, PICKED_COLOUR, 2);
  }

  drawPerson(context, box, colour, isPicked) {
    const { x, y, w, h, facing } = box;
    const { onGround } = this.recording;
    // A dark edge keeps a colour visible on any ground.
    outline(context, box, INK, isPicked ? 6 : 3);
    if (isPicked) {
      context.fillStyle = `${PICKED_COLOUR}40`;
      context.fillRect(x, y, w, h);
    }
    outline(context, box, isPicked ? PICKED_COLOUR : colour, isPicked ? 4 : 2);
    if (facing !== null) {
      context.beginPath();
      context.moveTo(x + w / 2, y + h / 2);
      context.lineTo(x + w / 2 + 16 * Math.cos(facing), y + h / 2 + (onGround ? -16 : 16) * Math.sin(facing));
      context.stroke();
    }
  }

  drawPath(context, { table, tracks }, id, frame, project, colour) {
    const { fps, period } = this.recording;
    const rows = rowsBetween(table, tracks.get(id), frame - PATH_SECONDS * fps, frame + PATH_SECONDS * fps);
    const stride = Math.ceil(rows.length / PATH_POINTS);
    context.beginPath();
    for (let place = 0; place < rows.length; place += stride) {
      const row = rows[place];
      const feet = project(table.x[row] + (table.w?.[row] ?? 0) / 2, table.y[row] + (table.h?.[row] ?? 0));
      const crossesSeam = period && Math.abs(table.x[row] - table.x[rows[place - stride]]) > period / 2;
      if (crossesSeam) context.moveTo(...feet);
      else context.lineTo(...feet);
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.5, lineJoin: "round" }).stroke();
  }
}
