// This reads the data, and connects the parts of the page.

import { bindCommands, commandsFor, enableButtons } from "./commands.js";
import { EditLog } from "./history.js";
import { byId, say, showActivities, showEpisode, showFrame, showLog, showPicked } from "./panel.js";
import { Player } from "./player.js";
import { Review } from "./review.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { tracksOf } from "./tracks.js";
import { unpackColumn, unpackColumns } from "./unpack.js";

async function originalState(data) {
  const table = await unpackColumns(data.table);
  const tracks = tracksOf(table, data.ids, await unpackColumn(data.rowCounts));
  const episodes = data.episodes.map(([group, members, first, last, activity, score, isEdited], rank) => {
    return { group, members, first, last, activity, score, isEdited, rank };
  });
  return { table, tracks, episodes, nextId: data.nextId };
}

/** This shows the first of the videos that the browser plays, and says which that is. */
async function showVideo(player, sources) {
  let kind = "paths";
  for (const source of sources) {
    byId("video").hidden = false;
    if (await player.open({ ...source, clock: await unpackColumns(source.clock) })) {
      kind = source.kind;
      break;
    }
  }
  document.body.dataset.shows = kind;
  return kind;
}

async function showPickedVideo(player, file, data) {
  const picked = { kind: "picked", url: URL.createObjectURL(file), clock: data.originalClock };
  if ((await showVideo(player, [picked, ...data.videos])) !== "picked") {
    return say(`This browser can't play ${file.name}. An MP4 with H.264 plays everywhere.`);
  }
  const [length, expected] = [player.video.duration - player.source.start, player.source.clock.seconds.at(-1)];
  const isTooShort = length < 0.9 * expected - 1;
  say(isTooShort ? `${file.name} is shorter than the tracks, so it may be another video.` : `Showing ${file.name}.`);
}

async function openPage() {
  const data = JSON.parse(byId("data").textContent);
  byId("data").remove();
  const recording = { ...data.recording, clock: await unpackColumns(data.recording.clock) };
  const log = new EditLog(data.key, await originalState(data), refresh);
  const player = new Player(byId("video"), recording, redraw);
  const review = new Review(log, player, recording, refresh);
  const stage = new Stage(byId("stage"), recording, {
    press: () => player.pause(),
    click: (id) => (id === undefined ? review.pick([]) : review.toggle(id)),
    enclose: (ids) => review.pick([...new Set([...review.picked, ...ids])]),
    change: redraw,
  });
  const parts = Object.fromEntries(["area", "ruler", "lanes", "playhead"].map((name) => [name, byId(name)]));
  const timeline = new Timeline(parts, recording, {
    seek: (frame) => player.seek(frame),
    select: (episode) => review.select(episode),
    moveEnds: (ends) => review.moveEnds(ends),
    change: redraw,
  });
  const commands = commandsFor(review, timeline, data);

  function redraw() {
    const { picked, selected } = review;
    stage.draw(log.state, player.shown, player.source && player.video, { picked, selected });
    timeline.draw(log.state, player.frame, selected);
    showFrame(player, recording);
  }

  function refresh() {
    review.picked = review.picked.filter((id) => log.state.tracks.has(id));
    showPicked(review.picked, (id) => review.toggle(id));
    showEpisode(review.selected, log.state, recording, (id) => review.takeOut([id]));
    showActivities(review.activities, review.selected?.activity, (name) => review.nameActivity(name));
    showLog(log);
    enableButtons(commands);
    redraw();
  }

  bindCommands(commands);
  const activity = byId("activity");
  activity.addEventListener("change", () => review.nameActivity(activity.value));
  activity.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") activity.value = review.selected.activity;
    if (key === "Enter" || key === "Escape") activity.blur();
  });
  // A typed name belongs to the episode that is selected now, and a press may select another.
  for (const area of [byId("view"), parts.area]) area.addEventListener("pointerdown", () => activity.blur(), true);
  byId("speed").addEventListener("change", ({ target }) => player.setSpeed(Number(target.value)));
  byId("open-video").addEventListener("click", () => byId("video-file").click());
  byId("video-file").addEventListener("change", ({ target: { files } }) => {
    if (files.length) showPickedVideo(player, files[0], data);
  });
  addEventListener("beforeunload", (event) => {
    if (!log.isKept && !log.stored.isSaved) event.preventDefault();
  });
  new ResizeObserver(redraw).observe(byId("view"));

  refresh();
  say(log.canUndo ? "Your earlier edits are back." : "Next goes to the episode that the model is least sure of.");
  await showVideo(player, data.videos);
}

openPage().catch((error) => {
  say(`This page failed to open: ${error}`);
  throw error;
});
