// A clock has rising `frames`, and the `seconds` at which each is shown.

/** This counts the places below `length` for which `holds` is true. They must all come first. */
export function countWhile(length, holds) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function interpolate(xs, ys, x) {
  const reached = countWhile(xs.length, (place) => xs[place] <= x);
  const after = clamp(reached, 1, xs.length - 1);
  const share = (x - xs[after - 1]) / (xs[after] - xs[after - 1] || 1);
  return ys[after - 1] + share * (ys[after] - ys[after - 1]);
}

export const secondsAt = (clock, frame) => interpolate(clock.frames, clock.seconds, frame);
export const frameAt = (clock, seconds) => Math.round(interpolate(clock.seconds, clock.frames, seconds));

/** An hour and a minute and a half is 1:01:30.0. */
export function timeText(clock, frame) {
  const tenths = Math.max(Math.round(secondsAt(clock, frame) * 10), 0);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const seconds = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}
