// The stage and the timeline share these ways of drawing.

export const INK = "#1c2127";
export const LABEL_HEIGHT = 16;
const LONGEST_LABEL = 40;
const BRIGHTEST_FOR_WHITE_INK = 140;

/** The result draws in CSS pixels on the emptied canvas, as sharply as the screen can. */
export function cleared(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  return Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}

export function pointOf(event, canvas) {
  const { left, top } = canvas.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** A colour is #rrggbb. */
export function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((start) => Number.parseInt(colour.slice(start, start + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > BRIGHTEST_FOR_WHITE_INK ? "#000" : "#fff";
}

export function drawLabel(context, text, x, y, colour) {
  const shown = text.slice(0, LONGEST_LABEL);
  context.fillStyle = colour;
  context.fillRect(x, y, context.measureText(shown).width + 6, LABEL_HEIGHT);
  context.fillStyle = inkOn(colour);
  context.fillText(shown, x + 3, y + LABEL_HEIGHT / 2 + 1);
}

export const colourOf = ({ colours }, episode) => colours[(episode.group - 1) % colours.length];
export const titleOf = ({ group, activity }) => (activity ? `Group ${group}: ${activity}` : `Group ${group}`);
